#pragma once

#include "following/watched_run.h"

namespace oomwhy {

struct FollowOptions {
    std::optional<std::chrono::seconds> interval;
    std::optional<std::uint64_t> count;
    StepChoice step = StepChoice::where_safe;
    bool as_json = false;
};

// Shows one look after another, through requeues. Returns true once the job has ended, and accounting knows that.
bool follow_job(const JobId& id, const FollowOptions& options);

} // namespace oomwhy
