#pragma once

#include "model/job_id.h"

namespace oomwhy {

struct SummaryOptions {
    bool as_json = false, lists_tasks = false, is_verbose = false;
};

// Asks Slurm about a job or an array, and prints what `oomwhy JOBID` says of it. Throws if there is none.
void print_summary(const JobId& id, const SummaryOptions& options);

} // namespace oomwhy
