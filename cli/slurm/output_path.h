// Where Slurm wrote a batch job's output.
#pragma once

#include "slurm/job_rows.h"

namespace oomwhy {

struct OutputPath {
    std::string path;
    std::string glob;                // For a name with a part that Slurm does not keep, such as the host's. Else empty.
    bool names_job = false;          // Then no other job writes to it.
    bool is_shared_by_array = false; // It names neither the job nor the task.
    bool is_guess = false;           // Slurm no longer has the name, or never stored it.
};

// "logs/%x-%A_%3a.out"
OutputPath expand_output_pattern(std::string_view pattern, const JobIdentity& job, std::size_t restarts);
// Its stderr's, then its stdout's if that differs. `command` serves where Slurm has no name.
std::vector<OutputPath> output_paths(const JobIdentity& job, std::size_t restarts, const SubmittedCommand& command);

} // namespace oomwhy
