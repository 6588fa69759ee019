// Runs Slurm's own sbatch, and gives an array's tasks their sizes before they start.
#pragma once

#include "submitting/sized_call.h"

namespace oomwhy {

// Not a hold, which would last for ever if this process were ended.
constexpr const char* option_to_wait_for_sizes = "--begin=now+60";

// It returns only if that cannot start.
int become_sbatch(const std::string& path, std::vector<std::string> words);
// Its stdout and its end are passed on.
int submit_and_size_tasks(const std::string& path, const std::vector<std::string>& words, const SbatchCall& call,
                          const SizedCall& sized);

} // namespace oomwhy
