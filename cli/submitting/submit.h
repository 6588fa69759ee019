// `oomwhy sbatch`: sizes a job, and becomes Slurm's own sbatch.
#pragma once

#include <string>
#include <vector>

namespace oomwhy {

// It returns only with the status of an sbatch that it had to wait for, or that could not start.
int submit_sized(std::vector<std::string> words, bool is_link);

} // namespace oomwhy
