// What the cache keeps of each run that has ended.
#pragma once

#include "jobs/next_size.h"
#include "slurm/period.h"
#include "submitting/group.h"

namespace oomwhy {

constexpr std::time_t history_seconds = 90 * day_seconds;
constexpr std::size_t most_runs_of_group = 2000; // The newest.

struct PastRun {
    std::uint32_t job = 0; // Its raw id.
    std::string shown_id;  // "4242_7"
    std::time_t start = 0, end = 0;
    std::string layout, partition;
    std::uint64_t sample = 0;
    std::uint64_t nodes = 1;
    bool has_completed = false, has_failed = false; // One that was cancelled or preempted has done neither.
    bool has_steps = false;                         // They have been read.
    bool needs_steps = false;                       // Only its MaxRSS can tell what it used.
    bool has_smaller_step = false;                  // srun gave a step only a part of the memory.
    std::optional<bool> site_allows_retry;          // As its node knew.
    // These two are in the order of MemoryRequest::Per.
    std::array<std::optional<Bytes>, 3> had;
    std::vector<std::optional<RunEvidence>> evidence;

    auto fields() {
        return std::tie(job, shown_id, start, end, layout, partition, sample, nodes, has_completed, has_failed,
                        has_steps, needs_steps, has_smaller_step, site_allows_retry, had, evidence);
    }
};
// By the group's digest. Each has the run that ended first at its front.
using GroupRuns = std::map<std::string, std::vector<PastRun>>;

// Takes the newer word on a run that both have, and drops what is old or too much.
void merge_runs(GroupRuns& kept, const GroupRuns& added, std::time_t now);

// These two throw if Slurm's commands fail.
// The caller's own that have ended within this time, without their steps.
GroupRuns read_past_runs(std::time_t seconds, std::size_t sacct_columns);
// Those among a group's newest whose steps are worth a query, read again with them.
std::vector<PastRun> read_steps(const std::vector<PastRun>& runs,
                                const std::function<Measurement(const std::string& partition)>& measure);

} // namespace oomwhy
