// --oomwhy-auto and --oomwhy-input. In sbatch the command decides, and the plugin only sets the variables that it
// names.
#pragma once

#include "slurmstepd.h"

namespace oomwhy {

// In sbatch, before it reads its options. That is the last moment for one on the command line, or for a variable.
void size_job_if_asked(const Settings& site);
// When sbatch has read one of the two options, which may be in an #SBATCH line. It acts once.
void size_job(const std::optional<std::string>& typed_auto);
// Once sbatch has read its options. The job is not to inherit the size, and has its retries even if there is none.
void finish_sizing(const std::optional<std::string>& typed_auto);

// On the node. A batch step takes the plan out of the job's environment, and passes it on to that job's steps alone.
// What it implies goes into the choices that the user has not made.
std::string take_size_plan(spank_t spank, const StepStart& start, UserChoices& choices);

} // namespace oomwhy
