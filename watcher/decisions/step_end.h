// How a step ended, and what can only be said of it then.
#pragma once

#include "decisions/incidents.h"
#include "policy/peak.h"
#include "text/event.h"

namespace oomwhy {

// What was read once the last task had exited.
struct StepEnd {
    Time at{}, seen_at{};                            // The second is later if the watcher was held up.
    std::map<std::uint32_t, int> wait_statuses = {}; // By rank.
    std::optional<FullTmpfs> full_tmpfs = {};        // At a task's bus error.
    std::optional<StepUsage> usage = {};             // If it is to be told.
    std::optional<StepMemory> limits = {};           // Nothing for the extern step, whose cgroups have gone by then.
    std::optional<Peak> peak = {};                   // If it is to be recorded.
    bool batch_step_is_here = false;                 // Not looked up for a healthy step.
    std::optional<Curve> curve = {};                 // These two are for a record that is no kill's.
    std::string top = {};

    // The rest is for the batch step: what this node knows of the run's kills.
    bool may_be_victim = false; // The kernel may have killed the script itself.
    bool job_had_oom = false;
    bool was_warned = false; // With a signal.
    bool was_idle = false;
    std::optional<Record> record_of_other_step = {};
    std::vector<std::string> unfinished_steps = {}; // Until Slurm ended the job.

    int script_status() const { return wait_statuses.empty() ? 0 : wait_statuses.begin()->second; }
    bool has_failed_task() const;
    // By the SIGTERM with which Slurm ends a job that is cancelled or requeued.
    bool was_terminated() const;
};

struct ClosingLines {
    std::string text; // Empty for a healthy step.
    std::vector<Event> events;
};

// The rank of a task that a kill has ended.
std::optional<std::uint32_t> lost_task(const KillTally& kills, const std::map<std::uint32_t, int>& wait_statuses);

ClosingLines closing_lines(const Step& step, const StepIncidents& incidents, const StepEnd& end);

} // namespace oomwhy
