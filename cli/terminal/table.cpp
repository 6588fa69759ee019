#include "terminal/table.h"

#include "base/text.h"
#include "terminal/output.h"

namespace oomwhy {

Table::Table(const std::vector<std::string>& headings) : unprinted_(1) {
    for (std::string_view heading : headings) {
        const bool is_figure = consume(heading, ">");
        columns_.push_back({heading.size(), is_figure});
        unprinted_[0].emplace_back(heading);
    }
}

void Table::add(std::vector<std::string> cells) {
    constexpr std::size_t rows_of_a_part = 1000;
    has_rows_ = true;
    for (std::size_t index = 0; index < cells.size(); ++index)
        columns_[index].width = std::max(columns_[index].width, character_count(cells[index]));
    unprinted_.push_back(std::move(cells));
    if (unprinted_.size() == rows_of_a_part) print();
}

void Table::print() {
    take_each_line(print_line);
}

std::vector<std::string> Table::take_lines() {
    std::vector<std::string> lines;
    take_each_line([&lines](std::string_view line) { lines.emplace_back(line); });
    return lines;
}

void Table::take_each_line(const std::function<void(std::string_view)>& take) {
    if (!has_rows_) return;
    std::string line;
    for (const std::vector<std::string>& cells : unprinted_) {
        line.clear();
        for (std::size_t index = 0; index < cells.size(); ++index) {
            const std::size_t padding = columns_[index].width - character_count(cells[index]);
            const std::size_t before = columns_[index].is_figure ? padding : 0;
            line.append(before, ' ').append(cells[index]);
            if (index + 1 < cells.size()) line.append(padding - before + 2, ' ');
        }
        take(line);
    }
    unprinted_.clear();
}

} // namespace oomwhy
