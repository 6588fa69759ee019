// Moves a process out of a job's cgroups, to where Slurm puts slurmstepd at a step's end.
#pragma once

#include "cgroup/layout.h"

#include <sys/types.h>

namespace oomwhy {

enum class Leave { memory, all };

// The cgroup.procs files to write to. `membership` is the process's /proc/PID/cgroup.
std::vector<std::string> exits_from_job(std::string_view membership, std::string_view mountinfo, Leave what);
// Does nothing for a process that is in no job's cgroup.
std::optional<Failure> leave_job_cgroups(pid_t pid, Leave what);
// As fork, with a child that is outside the job's cgroups, or else knows why not.
pid_t fork_outside_job(std::optional<Failure>& still_inside);
// Out of the job's memory cgroup, which may be full. The OOM killer passes it over until it has left.
std::optional<Failure> rescue_slurmstepd(pid_t pid);

} // namespace oomwhy
