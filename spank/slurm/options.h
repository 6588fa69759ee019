// The options that the plugin adds to srun, sbatch and salloc.
#pragma once

#include "slurm/items.h"

namespace oomwhy {

void register_options(spank_t spank);
// On the node: each option, or else its variable.
UserChoices user_choices(spank_t spank);
// At submission: tells the user of a retry that cannot happen.
void warn_of_impossible_retry();

} // namespace oomwhy
