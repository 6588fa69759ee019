// From a job's own request and its group's earlier runs to the request that it gets, and the reason. It does no I/O.
#pragma once

#include "submitting/own_request.h"
#include "submitting/past_runs.h"

namespace oomwhy {

struct SizeQuestion {
    MemoryRequest own;
    Layout layout;
    std::string group_name;
    std::vector<std::optional<Bytes>> inputs; // One for each size that is wanted.
    std::vector<PastRun> runs;                // The group's.
    std::string partitions;                   // With commas.
    std::uint64_t sample = 0;
    std::optional<std::string> reason_not_to_lower = {};
    Bytes floor = {}; // The least that the site allows.
    // Where this host cannot tell whether the site allows a retry, a run has to show that.
    bool needs_proof_of_retry = false;
    std::optional<std::time_t> sample_lowered_at = {}; // If the job's workflow tool retries.
};

struct SizeChoice {
    std::vector<Bytes> sizes; // For each input, in the job's own option.
    std::string reason;       // It follows a colon, and never says that anything was killed: tools retry on that.
};

// Asked only for a raise. It is given the size that is wanted, and the most that a run has had in those partitions.
using CeilingFinder = std::function<Bytes(Bytes wanted, Bytes proven)>;
SizeChoice choose_size(const SizeQuestion& question, const CeilingFinder& find_ceiling);

// At most `most` sizes, each with the tasks that get it. No task gets less than it should.
std::map<Bytes, Indices> classes_of_tasks(const Indices& tasks, const std::vector<Bytes>& sizes, std::size_t most);

} // namespace oomwhy
