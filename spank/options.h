// The options that the plugin adds to srun, sbatch and salloc.
#pragma once

#include "slurmstepd.h"

namespace oomwhy {

void register_options(spank_t spank);
// Those that have been read so far.
const UserChoices& typed_choices();
// In sbatch and salloc, before they read options: a retry or a signal is only for the job that asked.
void forget_options_of_parent_job();
// At submission: tells the job's steps of the partitions and QOS that it may use, if they are several.
void pass_on_lists();
// At submission: tells the user of a retry or a size that cannot happen.
void warn_of_useless_options();
// On the node: each option, or else its variable.
void apply_users_options(spank_t spank, StepStart& start);
// In the first task, which is in the step's working directory. The batch step's goes for the job's other steps too.
std::string settle_profile_directory(spank_t spank, const StepStart& start);

} // namespace oomwhy
