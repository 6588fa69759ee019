#pragma once

#include "diagnosis/stall.h"
#include "room.h"
#include "watched_cgroups.h"

namespace oomwhy {

// Takes the samples that show a stall, and as few as it can of a job that only streams files.
class StallSampler {
public:
    struct Found {
        Stall stall;
        StepMemory memory;
    };

    StallSampler(const WatchedCgroups& cgroups, Room& room) : cgroups_(cgroups), room_(room) {}

    void set_limits(const StepMemory& limits);
    std::optional<Found> sample(StallDetector::Clock::time_point now);

    // How long to leave memory.events alone after it changed.
    std::chrono::seconds pause() const;
    // Whether to sample again even if the kernel raises no new event.
    bool is_suspicious() const { return !has_found_ && detector_.is_suspicious(); }
    bool has_found() const { return has_found_; }

private:
    const WatchedCgroups& cgroups_;
    Room& room_;
    StallDetector detector_;
    Bytes least_limit_ = Bytes::unlimited();
    bool is_streaming_ = false;
    bool has_found_ = false;
};

} // namespace oomwhy
