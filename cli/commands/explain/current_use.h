// What a running job uses, beside its limit.
#pragma once

#include "base/json.h"
#include "base/names.h"
#include "slurm/node_memory.h"
#include "slurm/running_steps.h"

#include <chrono>

namespace oomwhy {

struct MemoryUse {
    // Of a step that spans nodes, sstat gives only the sum, and the peak of its largest task.
    enum class Of { node, all_nodes, largest_task, step };
    Of of = Of::node;
    std::string nodes;
    Bytes used;
    std::optional<Bytes> limit; // The job's on those nodes, or the step's.
    std::string step = {};      // The name of one that has a tighter limit than the job.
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

// One for each node that has a step, or else the sum and then the largest task. Then one for each step that has a
// tighter limit of its own. Empty if no step runs, or Slurm measures only a part of one.
std::vector<MemoryUse> uses_of(const std::vector<RunningStep>& steps, const RunLimits& limits);

// "uses 5.9 GiB of its 8 GiB on n17", to follow the job's name.
std::string use_phrase(const MemoryUse& use);
// The share of the limit, from 0 to 1.
double fullness(const MemoryUse& use);
JsonObject use_json(const MemoryUse& use);
// What the figures mean, or why there are none.
const char* figure_phrase(SstatFigure figure);
constexpr Names<SstatFigure, 7> figure_names = {
    {"nothing", "resident-sets", "processes", "processes-inflated", "with-cache", "without-cache", "unknown"}};
// "45 s", "22 min", "3 h", "4 days"
std::string time_phrase(std::chrono::seconds time);

// One look at a running job, by sstat alone.
struct CurrentUse {
    std::vector<MemoryUse> uses;
    std::string problem; // Why there are none.
    SstatFigure figure = SstatFigure::unknown;
    std::optional<std::chrono::seconds> time_left;
};
CurrentUse read_current_use(const Job& job);
const char* no_use_phrase(SstatFigure figure, const RunLimits& limits);

} // namespace oomwhy
