// What each run of a job shows of its need, in the terms of the sizing policy. It does no I/O.
#pragma once

#include "commands/size/measurement.h"
#include "policy/sizing.h"
#include "slurm/job.h"

namespace oomwhy {

// What is known of a job beside its rows in accounting.
struct JobContext {
    Measurement measurement;
    std::optional<MemoryOption> asked = std::nullopt; // By its sbatch command, or its script as that is now.
    std::optional<Peak> printed_peak = std::nullopt;  // Of its last run, by its output.
};

struct RunEvidence {
    RunNeed need;
    std::uint64_t shares = 1; // The CPUs or GPUs of a node, where the sizes are for one of them.
    std::optional<std::time_t> start, end;
    bool is_sites_fault = false; // A kill that says nothing of its need.
    std::string name;            // "job 12"
    std::string reason;          // "completed with 1G, and peaked at 103 MiB"
};

// The option that the job used: "mem" where nothing says otherwise.
std::string option_used(const Job& job, const JobContext& context);

// Of each run that shows anything, as a size for `option`.
std::vector<RunEvidence> evidence_of(const Job& job, const JobContext& context, std::string_view option);

// For jobs that do the same work, unlike an array's tasks. Once a later one has completed, a kill may be an outlier,
// and if that one had more, the kill only shows what was too little.
void weigh_kills_against_later_jobs(std::vector<RunEvidence>& evidence);

// `deciding_run` is an index into `evidence`.
std::optional<Sizing> size_from(const std::vector<RunEvidence>& evidence);

} // namespace oomwhy
