// From the end of a batch script and the kills of its run to a retry, or the reason for none.
#pragma once

#include "calls/calls.h"
#include "step/findings.h"

namespace oomwhy {

// How the batch script ended, and what this node knows of the run's kills.
struct ScriptEnd {
    int wait_status = 0;
    bool may_be_victim = false; // The kernel may have killed the script itself.
    bool job_had_oom = false;   // On this node.
    bool was_warned = false;    // With a signal.
    bool was_idle = false;
    std::optional<Record> record_of_other_step = {};
    std::vector<std::string> unfinished_steps = {}; // Here, until Slurm ended the job.
};

class EndedRun {
public:
    EndedRun(const Step& step, const Findings& findings, ScriptEnd end)
        : step_(step), findings_(findings), end_(std::move(end)) {}

    bool had_kill_here() const;
    // When to ask the controller, from now. Nothing if there can be no retry.
    std::optional<Time> delay_of_retry() const;
    // What rules a retry out after a kill, whatever the controller says.
    std::optional<Refusal> plain_refusal() const;

    std::optional<LoadLimits> limits_for_retry(const JobInfo& job) const;
    // Accounting alone knows which requeues were retries, and in which run Slurm saw a step killed.
    bool needs_accounted_runs(const JobInfo& job) const;
    std::vector<KillOfRun> kills(const JobInfo& job, const std::vector<AccountedRun>& runs = {}) const;
    // The largest plan that any of the kills calls for, or else the first refusal. There must be a kill.
    std::variant<RetryPlan, Refusal> decide(const JobInfo& job, const std::vector<AccountedRun>& runs,
                                            bool output_shows_signal) const;
    Bytes share() const { return step_.allocation.job.optional().value_or(Bytes()); }

private:
    std::vector<Record> records_of_steps(const JobInfo& job) const;
    bool has_hung(const JobInfo& job) const;

    const Step& step_;
    const Findings& findings_;
    ScriptEnd end_;
};

// The first line of a later run, or empty. `job` is as that run began.
std::string restart_note(const Step& step, const JobInfo& job);

} // namespace oomwhy
