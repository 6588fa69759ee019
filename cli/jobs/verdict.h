// What explains each run of a job, and which memory option the job has. It does no I/O.
#pragma once

#include "jobs/job.h"
#include "logs/render.h"

namespace oomwhy {

// Sets the fields that say so. Call it again once the job's files have been read.
void conclude(Job& job);

// One that has all of the run's memory and only some of its CPUs. Only the output tells whether another waited for it.
std::optional<BlockingStep> find_greedy_step(const Run& run);
// Whether a larger request may cure a run that was short of memory.
bool calls_for_more(const Run& run);
// The plugin's note that the job was not run again, or null.
const LoggedReport* retry_refusal(const Job& job);
// What its last run tells of the messages in its output.
LogContext log_context(const Job& job);

} // namespace oomwhy
