// Reads the step's description out of a hook's handle, and out of what slurmstepd exports.
#pragma once

#include "messages/messages.h"

#include <dlfcn.h>

extern "C" {
#include <slurm/spank.h>
}

namespace oomwhy {

// What Slurm's programs export is no public interface, so each use does without it if it is gone.
template <typename Symbol> Symbol* exported(const char* name) {
    return reinterpret_cast<Symbol*>(::dlsym(RTLD_DEFAULT, name));
}

// The user's text.
std::optional<std::string> job_variable(spank_t spank, const char* name);

// All but the settings. Throws if Slurm does not say which job this is.
StepStart read_step_start(spank_t spank);
TaskStart read_task_start(spank_t spank);
TaskExit read_task_exit(spank_t spank);
JobStderr describe_stderr();
std::uint32_t task_slot(spank_t spank);

// Has slurmstepd append to this step's output files, as with JobFileAppend. The job's own --open-mode outweighs it.
void keep_output_files();

} // namespace oomwhy
