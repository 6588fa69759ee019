// Reads the step's description out of a hook's handle.
#pragma once

#include "step.h"

extern "C" {
#include <slurm/spank.h>
}

namespace oomwhy {

// The user's text.
std::optional<std::string> job_variable(spank_t spank, const char* name);

// All but the settings. Throws if Slurm does not say which job this is.
Step describe_step(spank_t spank);
// For the batch step: slurmd's copy of the script, in a directory that only root can change. Empty if it is elsewhere.
std::string spooled_script(spank_t spank);
TaskStart describe_task_start(spank_t spank);
TaskExit describe_task_exit(spank_t spank);
std::uint32_t task_slot(spank_t spank);

} // namespace oomwhy
