#include "slurm/rows.h"

#include "base/format.h"
#include "base/text.h"

#include <random>

namespace oomwhy {

RowSplitter::RowSplitter(std::size_t field_count, std::function<void(const Row&)> on_row)
    : field_count_(field_count), on_row_(std::move(on_row)), delimiter_(format("\x1f{:08x}", std::random_device()())) {}

void RowSplitter::add(std::string_view piece) {
    pending_ += piece;
    const std::string_view text = pending_;
    std::size_t row_start = 0;
    Row row;
    for (std::size_t start = 0, end = 0; (end = text.find(delimiter_, start)) != std::string_view::npos;) {
        row.push_back(text.substr(start, end - start));
        start = end + delimiter_.size();
        if (row.size() < field_count_) continue;
        consume(row.front(), "\n");
        on_row_(row);
        row.clear();
        row_start = start;
    }
    pending_.erase(0, row_start);
}

bool RowSplitter::ended_cleanly() const {
    return trim(pending_).empty();
}

} // namespace oomwhy
