#pragma once

#include "step.h"

#include <functional>
#include <future>

namespace oomwhy {

// Gives deadlines to RPCs, which have none of their own, by making them in threads that nobody has to join.
class ControllerLink {
public:
    using Clock = std::chrono::steady_clock;
    using Edit = std::function<CommentChange(const JobRecord&)>;

    explicit ControllerLink(std::shared_ptr<Slurm> slurm) : slurm_(std::move(slurm)) {}

    // Starts a look-up, after any that is under way, and then the update that `edit` asks for, if there is one.
    // `edit` runs in another thread, possibly after this object has gone.
    void exchange(Edit edit = {});

    // The newest look-up's answer.
    Reading<JobRecord> job(Clock::time_point deadline = {}) const;
    bool lookup_failed() const;
    bool wait_until_idle(Clock::time_point deadline) const;

private:
    std::shared_ptr<Slurm> slurm_;
    std::shared_future<Reading<JobRecord>> lookup_;
    std::shared_future<void> idle_;
};

} // namespace oomwhy
