#pragma once

#include "base/bytes.h"
#include "base/escape.h"
#include "base/format.h"

#include <type_traits>

namespace oomwhy {

// Writes one row for a spreadsheet. Text stays text, a size is a number of bytes, and what is unknown is empty.
class CsvRow {
public:
    CsvRow& add(std::string_view text) { return add_cell(text.empty() ? "" : csv_text(text)); }
    CsvRow& add(Bytes size) { return add(size.count()); }
    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>> CsvRow& add(Number number) {
        if constexpr (std::is_floating_point_v<Number>) {
            return add_cell(format("{:.3f}", number));
        } else {
            return add_cell(std::to_string(number));
        }
    }
    template <typename Value> CsvRow& add(const std::optional<Value>& value) {
        return value ? add(*value) : add_empty(1);
    }
    CsvRow& add_empty(std::size_t cells) {
        text_.append(cells, ',');
        return *this;
    }

    std::string text() const { return text_.substr(0, text_.size() - 1); }

private:
    CsvRow& add_cell(const std::string& cell) {
        text_ += cell;
        return add_empty(1);
    }

    std::string text_;
};

} // namespace oomwhy
