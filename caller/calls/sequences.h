// The order of the requests to Slurm that each call takes.
#pragma once

#include "calls/calls.h"
#include "policy/array_size.h"

namespace oomwhy {

// Single requests about one job. Each can take minutes.
class SlurmRequests {
public:
    virtual ~SlurmRequests() = default;

    // Waits until the node's budget has room for the next `count` requests, which then follow each other at once.
    virtual CallFailure reserve(Urgency urgency, int count) = 0;
    virtual Time now() const = 0;
    virtual Time requeue_delay() const = 0;

    virtual Reading<JobInfo> load_job() = 0;
    virtual Reading<SiteLimits> load_limits(const LoadLimits& query) = 0;
    virtual CallFailure set_comment(const std::string& text) = 0;
    // With the owner's rights, not root's. Of a running job it sets the comment, if the site would allow the rest.
    virtual CallFailure change(const JobInfo& job, const RetryPlan& plan,
                               const std::optional<std::string>& comment) = 0;
    // Does nothing, and succeeds, if a job that was running has ended.
    virtual CallFailure requeue(const JobInfo& job) = 0;
    virtual CallFailure cancel(const JobInfo& job) = 0;
    // The one record that stands for an array's tasks until each is about to start. ESRCH if there is none.
    virtual Reading<JobInfo> load_waiting_tasks(std::uint32_t array_job) = 0;
    // With the owner's rights.
    virtual CallFailure size_waiting_tasks(std::uint32_t array_job, const JobInfo& tasks,
                                           const MemoryRequest& request) = 0;

    // These go to slurmdbd. An ordinary kill needs none, and a node that cannot reach it does without.
    virtual Reading<std::vector<AccountedRun>> load_runs(const JobInfo& job) = 0;
    virtual Reading<std::vector<TaskRun>> load_ended_tasks(std::uint32_t array_job, std::uint32_t owner) = 0;
    // Fails as if unanswered until that run has ended there: the controller's word of the end replaces the comment.
    virtual Reading<std::string> load_accounted_comment(const JobInfo& job, std::time_t during_run) = 0;
    // Of the run whose comment was last loaded.
    virtual CallFailure set_accounted_comment(const std::string& text) = 0;
};

Answer answer_call(SlurmRequests& slurm, const Call& call);

} // namespace oomwhy
