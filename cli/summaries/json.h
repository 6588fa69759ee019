// Jobs and their summaries as JSON. docs/reference/commands.md has the keys, which scripts depend on.
#pragma once

#include "base/json.h"
#include "summaries/array_summary.h"
#include "summaries/job_summary.h"

namespace oomwhy {

// What `oomwhy JOBID` and `oomwhy list` both say of a job and one of its runs.
JsonObject job_json(const Job& job, const Run& run, std::optional<Code> code);
JsonObject summary_json(const JobSummary& summary, bool is_verbose);
JsonObject summary_json(const ArraySummary& summary, bool is_verbose);
JsonObject task_json(const Job& task);
JsonObject use_json(const MemoryUse& use);

} // namespace oomwhy
