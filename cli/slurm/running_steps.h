// What Slurm has measured of a running job's steps, and what it gave the job. Asking starts nothing in the job.
#pragma once

#include "base/bytes.h"

#include <map>
#include <vector>

namespace oomwhy {

// Of "n1", and not of "n[1-2]" or "n1,m2".
inline bool is_one_node(std::string_view nodes) {
    return nodes.find_first_of("[,") == std::string_view::npos;
}

struct RunningStep {
    std::string name, nodes; // "batch" or "0"
    std::uint64_t tasks = 1;
    Bytes used;               // Now, by all of its tasks on all of its nodes.
    Bytes largest_task;       // The most that any one has used so far,
    std::string largest_node; // and where.

    Bytes read_and_written = {};
    std::optional<Bytes> allocation = {}; // On all of its nodes. Only accounting has it.
};

// Steps with no figure are left out.
std::vector<RunningStep> parse_running_steps(std::string_view listing, std::uint32_t raw_id);
// Throws if sstat fails, as it does for another user's job.
std::vector<RunningStep> read_running_steps(std::uint32_t raw_id);

// A running job's memory on its nodes. With --mem-per-cpu it differs between them.
struct NodeShares {
    std::optional<Bytes> least;
    std::map<std::string, Bytes> by_node; // Empty where all are equal.

    std::optional<Bytes> of(const std::string& node) const;
};
// Throws if scontrol fails.
NodeShares read_node_shares(std::uint32_t raw_id);

} // namespace oomwhy
