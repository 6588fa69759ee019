// The memory that one node of a job should ask for, from earlier jobs like it. It does no I/O.
#pragma once

#include "slurm/job.h"

namespace oomwhy {

// What MaxRSS is on this cluster.
struct Measurement {
    bool is_peak = false;             // The kernel's own, with file cache. Otherwise it is the largest sample.
    std::uint64_t sample_seconds = 0; // Zero if unknown.
};

struct Evidence {
    Bytes size; // For each node.
    const Run* run;
    std::string reason;
};

// The most that a node can have held, by MaxRSS: the sum of the steps that ran at once.
std::optional<Bytes> most_used_on_node(const Run& run);
// To two figures, as people type it.
Bytes rounded_up(Bytes size);

// The largest first, which is the answer. Empty if no job had a kill or completed.
// `are_alike` says that a later job that completed outranks an earlier one's estimate, unlike an array's tasks.
std::vector<Evidence> gather_evidence(const std::vector<Job>& jobs, Measurement measurement, bool are_alike);

} // namespace oomwhy
