#pragma once

#include "base/bytes.h"

#include <chrono>
#include <vector>

namespace oomwhy {

// A step's memory from its start, coarse enough for a job's comment.
struct Curve {
    static constexpr std::size_t most_columns = 40;

    std::chrono::seconds duration{};
    std::vector<Bytes> columns; // The largest size in each of equal spans of time.
};

// "2460s-5222M-0133f2": its duration, its largest size, and each column in fifteenths of that.
std::string encode_curve(const Curve& curve);
std::optional<Curve> decode_curve(std::string_view text);

} // namespace oomwhy
