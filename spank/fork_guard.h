// slurmstepd is moved out of a job's full memory cgroup. What it forks, such as a task epilog, is confined only by
// inheritance, so each child goes back before it runs.
#pragma once

#include "base/reading.h"

#include <sys/types.h>

namespace oomwhy {

// Notes where slurmstepd is and its OOM score, once the tasks have been forked. It may be moved only if this is true.
bool keep_children_in_job(pid_t slurmstepd, const Reading<std::string>& mountinfo);

} // namespace oomwhy
