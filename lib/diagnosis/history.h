// How a step's memory changed while it ran, in a fixed amount of memory.
#pragma once

#include "base/bytes.h"
#include "base/names.h"

#include <chrono>
#include <vector>

namespace oomwhy {

// What a history shows of the way to the limit.
struct Trend {
    enum class Shape { steady, jump };

    std::optional<Shape> shape;
    std::vector<Bytes> drawing; // Equal spans of time, the last of them the end.
    std::chrono::seconds duration{};
    Bytes growth_per_minute;          // For `steady`.
    Bytes level;                      // For `jump`: where it stayed,
    std::chrono::seconds jump_time{}; // and the longest that the rise can have taken.
};
constexpr Names<Trend::Shape, 2> shape_names = {{"steady", "jump"}};

class History {
public:
    using Time = std::chrono::milliseconds; // Since the step began.

    // In order of time. Does not allocate.
    void add(Time time, Bytes size);
    std::optional<Bytes> peak() const;
    // Nothing if there are too few samples to draw.
    std::optional<Trend> trend(Time end, Bytes size_at_end, Bytes limit) const;

private:
    struct Sample {
        Time time;
        Bytes size;
    };
    static constexpr std::size_t span_count = 64;

    std::vector<Sample> samples() const;

    // The largest sample in each span. When the last is passed, pairs are merged.
    std::array<std::optional<Sample>, span_count> spans_;
    Time span_length_{1000};
    std::optional<Sample> newest_;
};

} // namespace oomwhy
