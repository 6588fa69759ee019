// How a step's memory changed while it ran, in a fixed amount of memory.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// Where a history is heading now.
struct Growth {
    enum class Shape { too_early, level, rising, uneven };
    Shape shape = Shape::too_early;
    std::chrono::seconds span{}; // How far back that shape holds.
    Bytes per_minute;            // For `rising`.

    // At that rate, for `rising`.
    std::optional<std::chrono::seconds> time_to_fill(Bytes room) const;
};

class History {
public:
    using Time = std::chrono::milliseconds; // Since the step began.

    // In order of time. Does not allocate.
    void add(Time time, Bytes size);
    std::optional<Bytes> peak() const;
    // Nothing if there are too few samples to draw.
    std::optional<Trend> trend(Time end, Bytes size_at_end, Bytes limit) const;
    // Of the longest recent stretch that has a shape: an earlier stage says little of what a job does now.
    Growth growth() const;

    struct Sample {
        Time time;
        Bytes size;
    };
    // The last `recent` as they were taken, and the spans' before them.
    std::vector<Sample> samples(std::size_t recent = 1) const;

private:
    static constexpr std::size_t span_count = 64, recent_count = 32;

    // The largest sample in each span. When the last is passed, pairs are merged.
    std::array<std::optional<Sample>, span_count> spans_;
    Time span_length_{1000};
    std::array<Sample, recent_count> recent_{}; // Every sample, in a ring.
    std::size_t count_ = 0;
};

} // namespace oomwhy
