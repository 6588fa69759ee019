#pragma once

#include "diagnosis/finding.h"

#include <deque>

namespace oomwhy {

// Finds a stall in a series of samples.
class StallDetector {
public:
    using Time = std::chrono::milliseconds;

    // A stall has lasted for `window`.
    explicit StallDetector(Time window) : window_(window) {}

    // `waited` is the step's total of `full` memory pressure.
    std::optional<Stall> add_sample(Time now, const StepMemory& memory,
                                    const Reading<std::chrono::microseconds>& waited);
    // Whether another sample could lead to a stall without the kernel's raising any new event.
    bool is_suspicious() const;

private:
    struct Sample {
        Time time;
        std::chrono::microseconds waited;
    };
    Time window_;
    std::deque<Sample> full_samples_;
};

} // namespace oomwhy
