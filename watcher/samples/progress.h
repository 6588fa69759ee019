// Whether a step gets nowhere: stalled at its limit, or idle after a kill.
#pragma once

#include "base/timing.h"
#include "model/incident.h"

#include <deque>

namespace oomwhy {

// Finds a stall in a series of samples.
class StallDetector {
public:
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

// Tells from a job's CPU time whether it has stopped working.
class Idleness {
public:
    static constexpr Time least_time{30'000};

    // `used` is the sum over the processes that there are, so it also changes when one ends.
    void add_sample(Time now, Time used) {
        constexpr int parts_of_a_core = 50; // A pool that waits still wakes to look at its workers.
        const bool has_worked = !last_ || std::chrono::abs(used - last_->used) * parts_of_a_core > now - last_->time;
        if (has_worked) since_ = now;
        last_ = {now, used};
    }
    // A job that Slurm has suspended is not waiting for anything of its own.
    void restart() { last_.reset(); }
    bool is_idle() const { return last_ && last_->time - since_ >= least_time; }

private:
    struct Sample {
        Time time, used;
    };
    std::optional<Sample> last_;
    Time since_{};
};

} // namespace oomwhy
