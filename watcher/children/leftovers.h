// Two things that Slurm can leave on a node, and that would keep the job's next run from starting there.
#pragma once

#include "node/cgroup_reader.h"

namespace oomwhy {

// If slurmstepd has died, slurmd's copy of the script stays, and Slurm would hold the job.
void remove_spooled_script(const Step& step);

// Cgroup v1 refuses a memory limit above the limit of memory and swap together, and Slurm writes them in that order.
// So a larger run cannot start in a cgroup that was left, and Slurm drains the node.
// These are of the job and each of its steps on this node. There are none on v2.
std::vector<std::string> swap_limit_files(const CgroupReader& cgroups);
// In the proportion of the next run's memory on this node to this one's.
void raise_swap_limits(const std::vector<std::string>& files, Bytes next_share, Bytes share);

} // namespace oomwhy
