#pragma once

#include <functional>
#include <string>
#include <vector>

namespace oomwhy {

// Prints rows in columns that fit them. A long table goes out in parts, so its columns can widen on the way.
class Table {
public:
    // A heading that begins with ">" is of a column of figures, which are aligned on the right.
    explicit Table(const std::vector<std::string>& headings);

    // Each cell has been escaped.
    void add(std::vector<std::string> cells);
    // Call at the end. With no rows it prints nothing.
    void print();
    // In place of that, for a table of under 1,000 rows.
    std::vector<std::string> take_lines();

private:
    struct Column {
        std::size_t width;
        bool is_figure;
    };

    void take_each_line(const std::function<void(std::string_view)>& take);

    std::vector<Column> columns_;
    std::vector<std::vector<std::string>> unprinted_;
    bool has_rows_ = false;
};

} // namespace oomwhy
