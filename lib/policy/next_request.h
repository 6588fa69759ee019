// From an estimate to an option and a size that Slurm will grant.
#pragma once

#include "policy/next_size.h"

namespace oomwhy {

// `request` gave the job `share` on this node. Nothing if the site's limits are not known.
std::optional<Ceiling> find_ceiling(const MemoryRequest& request, Bytes share, const JobInfo& job);

// These two set the option, the next size and what bounds it. `given` is the part of `allocated` that could be used,
// and they return what that becomes with the next size.
std::optional<Bytes> set_job_request(Advice& advice, const Estimate& estimate, Bytes given, Bytes allocated,
                                     const Allocation& allocation);
std::optional<Bytes> set_step_request(Advice& advice, const Estimate& estimate, Bytes given, Bytes allocated,
                                      const Allocation& allocation);

// MaxMemPerCPU, if `request` is above it on the job's CPUs. Slurm accepts such a request, and adds CPUs.
std::optional<Bytes> exceeded_max_per_cpu(const MemoryRequest& request, const JobInfo& job);

} // namespace oomwhy
