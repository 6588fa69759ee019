// From the end of a batch script and the kills of its run to a retry, or the reason for none.
#pragma once

#include "decisions/step_end.h"

namespace oomwhy {

class RetryDecision {
public:
    RetryDecision(const Step& step, const StepIncidents& incidents, StepEnd end)
        : step_(step), incidents_(incidents), end_(std::move(end)) {}

    bool had_kill_here() const;
    // When to ask the controller, from now. Nothing if there can be no retry.
    std::optional<Time> delay_of_retry() const;
    // What rules a retry out after a kill, whatever the controller says.
    std::optional<Refusal> plain_refusal() const;

    std::optional<LoadLimits> limits_for_retry(const JobInfo& job) const;
    // Accounting alone knows which requeues were retries, and in which run Slurm saw a step killed.
    bool needs_accounted_runs(const JobInfo& job) const;
    std::vector<Incident> kills(const JobInfo& job, const std::vector<AccountedRun>& runs = {}) const;
    // The largest plan that any of the kills calls for, or else the first refusal. There must be a kill.
    std::variant<RetryPlan, Refusal> decide(const JobInfo& job, const std::vector<AccountedRun>& runs,
                                            bool output_shows_signal) const;
    Bytes share() const { return step_.allocation.job.optional().value_or(Bytes()); }

private:
    // A script that goes on after a kill has lost a result, which is oomwhy's doing if it lowered the request.
    bool stands_as_success() const { return end_.script_status() == 0 && !step_.may_be_lowered(); }
    std::uint32_t allowed_retries() const { return std::min(step_.settings.retries, step_.settings.most_retries); }
    std::vector<Record> records_of_steps(const JobInfo& job) const;
    bool has_hung(const JobInfo& job) const;

    const Step& step_;
    const StepIncidents& incidents_;
    StepEnd end_;
};

// The first line of a later run, or empty. `job` is as that run began.
std::string restart_note(const Step& step, const JobInfo& job);

} // namespace oomwhy
