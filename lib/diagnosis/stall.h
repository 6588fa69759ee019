// A step that is not killed, and gets nowhere: it is throttled at its limit, or thrashes there.
#pragma once

#include "evidence/evidence.h"

#include <deque>

namespace oomwhy {

struct Stall {
    std::chrono::seconds duration{};
    int waiting_percent = 0;
    bool at_step_limit = false;
    Bytes limit;
};

class StallDetector {
public:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::seconds sample_interval{5};

    // `waited` is the step's total of `full` memory pressure.
    std::optional<Stall> add_sample(Clock::time_point now, const StepMemory& memory,
                                    const Reading<std::chrono::microseconds>& waited);
    // Whether another sample could lead to a stall without the kernel's raising any new event.
    bool is_suspicious() const;

private:
    struct Sample {
        Clock::time_point time;
        std::chrono::microseconds waited;
    };
    std::deque<Sample> full_samples_;
};

} // namespace oomwhy
