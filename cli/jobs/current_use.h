// What a running job uses, beside its limit.
#pragma once

#include "jobs/job.h"
#include "slurm/running_steps.h"

namespace oomwhy {

struct MemoryUse {
    // Of a step that spans nodes, sstat gives only the sum, and the peak of its largest task.
    enum class Of { node, all_nodes, largest_task, step };
    Of of = Of::node;
    std::string nodes;
    Bytes used;
    std::optional<Bytes> limit; // The job's on those nodes, or the step's.
    std::string step = {};      // The name of one that has a tighter limit than the job.

    // The share of the limit, from 0 to 1.
    double fullness() const { return used.in(limit.value_or(Bytes::unlimited())); }
};

// What stays the same while a job runs.
struct RunLimits {
    std::string nodes;
    std::optional<Bytes> whole;
    NodeShares shares;
    std::optional<SiteSettings> site = {}; // If it makes limits other than allocations.
    bool has_unmeasured_nodes = false;     // By a step that spans them.
};
// `config` may lower them, by AllowedRAMSpace. Throws if scontrol fails.
RunLimits read_run_limits(const Job& job, const SlurmConfig& config);
// With what accounting says that each was given. Throws if sstat fails.
std::vector<RunningStep> read_steps_of(const Job& job);

// One for each node that has a step, or else the sum and then the largest task. Then one for each step that has a
// tighter limit of its own. Empty if no step runs, or Slurm measures only a part of one.
std::vector<MemoryUse> uses_of(const std::vector<RunningStep>& steps, const RunLimits& limits);
const char* why_no_use(SstatFigure figure, const RunLimits& limits);

// One look at a running job, by sstat alone.
struct CurrentUse {
    std::vector<MemoryUse> uses;
    std::string problem; // Why there are none.
    SstatFigure figure = SstatFigure::unknown;
    std::optional<std::chrono::seconds> time_left;
};
CurrentUse read_current_use(const Job& job);
// Of a job that runs, and has a time limit.
std::optional<std::chrono::seconds> time_left(const JobRow& queued);

} // namespace oomwhy
