// What becomes of a call of sbatch, for the plugin and for `oomwhy sbatch` alike.
#pragma once

#include "model/job_id.h"
#include "submitting/sbatch_call.h"

namespace oomwhy {

struct SizedCall {
    std::string line;                                         // For the user. Empty if the job did not ask to be sized.
    std::optional<MemoryRequest> request;                     // If it changes. For an array, its largest task's.
    std::vector<std::pair<Bytes, std::string>> smaller_tasks; // Each size, with its tasks as "1-3,7".
    Variables variables;                                      // For the job's nodes.

    auto fields() { return std::tie(line, request, smaller_tasks, variables); }
};

struct Route {
    // The plugin sets one variable, which cannot outweigh the command line or size tasks one by one.
    bool is_plugin = false;
    std::optional<bool> site_allows_retry = {};
};

// It takes less than `longest_sizing` whatever Slurm and the file servers do, and then leaves the request alone.
SizedCall size_call(const SbatchCall& call, const UserChoices& choices, const Route& route);

} // namespace oomwhy
