// What can only be said of a step once its tasks have ended.
#pragma once

#include "policy/peak.h"
#include "step/findings.h"
#include "text/event.h"

namespace oomwhy {

struct StepEnd {
    std::map<std::uint32_t, int> wait_statuses; // By rank.
    std::optional<FullTmpfs> full_tmpfs;        // At a task's bus error.
    std::optional<StepUsage> usage;             // If it is to be told.

    bool has_failed_task() const;
    // By the SIGTERM with which Slurm ends a job that is cancelled or requeued.
    bool was_terminated() const;
};

struct ClosingLines {
    std::string text; // Empty for a healthy step.
    std::vector<Event> events;
};

// The rank of a task that a kill has ended.
std::optional<std::uint32_t> lost_task(const KillTally& kills, const StepEnd& end);

ClosingLines closing_lines(const Step& step, const Findings& findings, const StepEnd& end);

} // namespace oomwhy
