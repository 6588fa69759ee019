// Makes jobs of Slurm's rows.
#pragma once

#include "jobs/job.h"

#include <stdexcept>

namespace oomwhy {

struct NoSuchJob : std::runtime_error {
    using runtime_error::runtime_error;
};

// "rule_align_wildcards_a" gives "align". Empty for any other comment.
std::string_view snakemake_rule(std::string_view comment);

// Job ids repeat between clusters, so where SLURM_CLUSTERS names several, this says so and unsets it.
void keep_to_one_cluster();

// Streams the jobs, each with its runs and with what follows from Slurm's word alone. Throws if accounting fails, or
// if the query's id is no job's.
void for_each_job(const JobQuery& query, const std::function<void(Job&)>& visit);
// The same with one query, so without what only the controller knows yet.
void for_each_accounted_job(const JobQuery& query, const std::function<void(Job&)>& visit);

// Those that an id stands for, with all that Slurm keeps of them.
std::vector<Job> read_jobs(const JobId& id);

// Gives a run the record in its comment. A requeue keeps the comment, so that can be an earlier run's.
void read_last_record(Job& job);

} // namespace oomwhy
