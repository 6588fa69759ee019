#pragma once

#include "policy/finding.h"

#include <deque>

namespace oomwhy {

// Finds a stall in a series of samples.
class StallDetector {
public:
    using Time = std::chrono::milliseconds;

    // A stall has lasted for `window`.
    explicit StallDetector(Time window) : window_(window) {}

    std::optional<Stall> add_sample(Time now, const StepMemory& memory, const StallCounters& counters);
    // Whether another sample could lead to a stall without the kernel's raising any new event.
    bool is_suspicious() const;

private:
    struct Sample {
        Time time;
        StallCounters counters;
    };

    std::optional<Stall> from_pressure() const;
    std::optional<Stall> from_other_counters(const CgroupMemory& step) const;
    int percent_of_window(std::optional<std::chrono::microseconds> StallCounters::*time) const;

    Time window_;
    std::deque<Sample> full_samples_;
};

} // namespace oomwhy
