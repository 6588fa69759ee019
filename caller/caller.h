#pragma once

#include "calls/sequences.h"
#include "node_files.h"

namespace oomwhy {

// The requests about one job, through Slurm's library and within the node's budget.
class Caller : public SlurmRequests {
public:
    Caller(std::string node_name, std::uint32_t job_id);
    ~Caller() override;

    CallFailure reserve(Urgency urgency, int count) override { return node_.reserve(urgency, count); }
    Time now() const override { return clock_now(); }
    Time requeue_delay() const override;

    Reading<JobInfo> load_job() override;
    // From what the node has kept, and from slurmctld where that is missing or old.
    Reading<SiteLimits> load_limits(const LoadLimits& query) override;
    CallFailure set_comment(const std::string& text) override;
    CallFailure change(const JobInfo& job, const RetryPlan& plan, const std::optional<std::string>& comment) override;
    CallFailure requeue(const JobInfo& job) override;
    CallFailure cancel(const JobInfo& job) override;
    Reading<JobInfo> load_waiting_tasks(std::uint32_t array_job) override;
    CallFailure size_waiting_tasks(std::uint32_t array_job, const JobInfo& tasks,
                                   const MemoryRequest& request) override;

    Reading<std::vector<AccountedRun>> load_runs(const JobInfo& job) override;
    Reading<std::vector<TaskRun>> load_ended_tasks(std::uint32_t array_job, std::uint32_t owner) override;
    Reading<std::string> load_accounted_comment(const JobInfo& job, std::time_t during_run) override;
    CallFailure set_accounted_comment(const std::string& text) override;

private:
    class JobRows;

    std::string node_name_;
    std::uint32_t job_id_;
    NodeFiles node_{node_name_};
    std::unique_ptr<JobRows> accounted_run_;
};

} // namespace oomwhy
