// How a step's memory changed while it ran, in a fixed amount of memory.
#pragma once

#include "model/incident.h"

namespace oomwhy {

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
