// What a run held on its fullest node, from the figures of its steps. It does no I/O.
#pragma once

#include "commands/size/measurement.h"
#include "slurm/job.h"

#include <functional>

namespace oomwhy {

// The largest sum over steps that ran at once. Nothing if there is no step, or `held_by` does not know of one.
std::optional<Bytes> most_at_once(const Run& run, const std::function<std::optional<Bytes>(const JobStep&)>& held_by);

// By MaxRSS. Slurm does not keep how a step's tasks were spread, so this takes as many as one node can have had.
std::optional<Bytes> most_used_on_node(const Run& run, const Measurement& measurement);
// By MaxRSS, for one of the `shares` CPUs or GPUs by which the run's request was multiplied.
std::optional<Bytes> most_used_by_share(const Run& run, std::uint64_t shares, const Measurement& measurement);

// The most CPUs that the run can have had on one node.
std::uint64_t most_cpus_on_node(const Run& run, const Measurement& measurement);

// Whether a sampled MaxRSS says anything: a short step may have been missed altogether.
bool has_enough_samples(const Run& run, const Measurement& measurement);

} // namespace oomwhy
