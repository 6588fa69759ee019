#pragma once

#include "calls/sequences.h"
#include "scenario.h"
#include "timeline.h"

namespace oomwhy::test {

// The controller and accounting, for one job. test/cluster shows that the real ones do as this does.
class SimulatedSlurm : public SlurmRequests {
public:
    SimulatedSlurm(const Scenario& scenario, Timeline& timeline, std::vector<std::string>& faults);

    CallFailure reserve(Urgency urgency, int count) override;
    Time now() const override { return timeline_.now(); }
    Time requeue_delay() const override { return Time(121'000); }
    Reading<JobInfo> load_job() override;
    Reading<SiteLimits> load_limits(const LoadLimits& query) override;
    CallFailure set_comment(const std::string& text) override;
    CallFailure change(const JobInfo& job, const RetryPlan& plan, const std::optional<std::string>& comment) override;
    CallFailure requeue(const JobInfo& job) override;
    CallFailure cancel(const JobInfo& job) override;
    Reading<JobInfo> load_waiting_tasks(std::uint32_t array_job) override;
    CallFailure size_waiting_tasks(std::uint32_t array_job, const JobInfo& tasks,
                                   const MemoryRequest& request) override;
    Reading<std::vector<TaskRun>> load_ended_tasks(std::uint32_t array_job, std::uint32_t owner) override;
    Reading<std::vector<AccountedRun>> load_runs(const JobInfo& job) override;
    Reading<std::string> load_accounted_comment(const JobInfo& job, std::time_t during_run) override;
    CallFailure set_accounted_comment(const std::string& text) override;

    // What others do.
    void set_own_comment(const std::string& text);
    void end_run(RunState state);

    JobInfo job;
    std::optional<std::string> accounted_comment; // Of the first run, once accounting has heard of its end.
    std::string own_text;                         // The user's latest.
    bool own_text_came_mid_update = false;        // Which no order of requests can prevent.
    int requests = 0, requeues = 0, cancels = 0, array_updates = 0;

private:
    CallFailure request(const std::function<CallFailure()>& apply);
    CallFailure ask_accounting();
    CallFailure write_comment(const std::string& text, int version_read);
    void check_write_follows_read();

    const Scenario& scenario_;
    Timeline& timeline_;
    std::vector<std::string>& faults_;
    int reserved_ = 0, version_ = 0, version_read_ = 0;
    Time read_at_{}, requeued_at_{};
};

} // namespace oomwhy::test
