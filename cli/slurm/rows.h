#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace oomwhy {

// Splits a command's output into rows as it comes. Comments and job names may hold "|" and newlines, so each
// field ends with a random delimiter that their authors could not have known.
class RowSplitter {
public:
    using Row = std::vector<std::string_view>;

    RowSplitter(std::size_t field_count, std::function<void(const Row&)> on_row);

    const std::string& delimiter() const { return delimiter_; }
    void add(std::string_view piece);
    // False if the output stopped in the middle of a row, or was not rows at all.
    bool ended_cleanly() const;

private:
    std::size_t field_count_;
    std::function<void(const Row&)> on_row_;
    std::string delimiter_;
    std::string pending_;
};

} // namespace oomwhy
