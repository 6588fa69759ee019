// Jobs as sacct and squeue know them.
#pragma once

#include "report/record.h"

#include <functional>

namespace oomwhy {

struct Job {
    std::string id; // As users know it: "5_3" or "7+1".
    std::uint32_t raw_id = 0;
    std::string user, state, nodes, name, requested_memory, exit_code;
    std::optional<CommentRecord> record;
    std::vector<std::string> oom_steps; // Those that Slurm ended as OUT_OF_MEMORY.
    std::optional<Bytes> max_rss;

    bool was_hit() const { return record || !oom_steps.empty() || state == "OUT_OF_MEMORY"; }
    std::optional<std::uint32_t> array_index() const;
    StepIdentity identity() const;
};

// "4242", "5_3" or "7+1". A step's suffix is dropped. Throws if it is no job id.
std::string checked_job_id(std::string_view typed);

struct JobQuery {
    std::optional<std::string> id, since;
    bool all_users = false;
};

// Streams the jobs. A comment reaches accounting only when its job ends, so the controller's is used while it has one.
// Throws if accounting fails, or if `id` is no job's.
void for_each_job(const JobQuery& query, const std::function<void(const Job&)>& visit);

enum class Fault { request, site, unknown };
constexpr Names<Fault, 3> fault_names = {{"request", "site", "unknown"}};
Fault fault_of(const Job& job);

} // namespace oomwhy
