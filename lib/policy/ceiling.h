#pragma once

#include "model/incident.h"

namespace oomwhy {

// MaxMemPerCPU is then no ceiling: Slurm grants the memory with more CPUs.
bool adds_cpus(const RequestLimit& limit, const MemoryRequest& request);

// `request` gave the job `share` on this node. Nothing if the site's limits are not known.
std::optional<Ceiling> find_ceiling(const MemoryRequest& request, Bytes share, const JobInfo& job);

} // namespace oomwhy
