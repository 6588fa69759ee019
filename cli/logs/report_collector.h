#pragma once

#include "logs/findings.h"

namespace oomwhy {

// Gathers the plugin's own lines from a log into reports.
class ReportCollector {
public:
    static constexpr std::string_view keyword = "oomwhy: ";

    // Whether the line was the plugin's.
    bool add(std::string_view line, std::uint64_t line_number);
    void move_to(LogFindings& findings);

private:
    void begin_report(std::optional<Code> code, std::string_view line, std::uint64_t line_number);
    void make_room_for(std::optional<Code> code);

    std::vector<LoggedReport> reports_;
    std::uint64_t left_out_ = 0;
    std::optional<std::size_t> open_; // The report that an indented line continues.
    std::uint64_t last_line_number_ = 0;
    bool has_kill_ = false;
};

} // namespace oomwhy
