#pragma once

#include "logs/catalogue.h"
#include "logs/filters.h"
#include "logs/report_collector.h"

#include <map>

namespace oomwhy {

// Reads a log in pieces of any size, in bounded memory. It does no I/O.
class LogScanner {
public:
    explicit LogScanner(const Catalogue& known) : known_(known) {}

    void add(std::string_view bytes);
    // Call once, at the end.
    LogFindings finish(std::string file);

private:
    void search_until(std::size_t limit);
    void count_lines_until(std::size_t position);
    // Where the finding in the line ends, if it held one. That is in the next line for a message that was wrapped.
    std::optional<std::size_t> examine(std::size_t start, std::size_t end);

    const Catalogue& known_;
    NotebookFilter notebook_;
    TerminalFilter filter_;
    std::string text_;         // The end of what has been added.
    std::size_t searched_ = 0; // These three are positions in text_.
    std::size_t counted_ = 0;
    std::size_t explained_ = 0; // Where the last finding ended.
    KeywordSearch::State search_state_ = 0;
    std::uint64_t line_number_ = 1;
    std::map<std::size_t, LoggedFailure> by_row_;
    ReportCollector reports_;
};

} // namespace oomwhy
