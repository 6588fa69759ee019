#pragma once

#include "following/watched_run.h"

namespace oomwhy {

struct FollowOptions {
    std::optional<std::chrono::seconds> interval;
    std::optional<std::uint64_t> count;
    StepChoice step = StepChoice::where_safe;
    bool as_json = false;
};

// Both show one look after another, through requeues. They return true once all has ended, and accounting knows that.
bool follow_job(const JobId& id, const FollowOptions& options);
// As a table. With no ids, the caller's own jobs.
bool follow_jobs(const std::vector<JobId>& ids, const FollowOptions& options);

} // namespace oomwhy
