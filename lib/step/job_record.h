// What a step makes of the job as the controller has it: who speaks, and what is still to ask.
#pragma once

#include "calls/calls.h"
#include "step/findings.h"

namespace oomwhy {

// Only in a wide step, and only where the comment shows who was first.
std::optional<bool> speaks_for_step(const Step& step, const Findings& findings, const JobInfo& job);

LoadLimits limits_query(const Step& step, const JobInfo& job, Bytes wanted);
// Nothing unless this node has a hint that the site's limits could lower.
std::optional<LoadLimits> limits_for_hints(const Step& step, Findings findings, const JobInfo& job);

// Whether the command would look in vain for the request in the job's record.
bool record_may_be_missing(const Step& step, const Reading<JobInfo>& job);

} // namespace oomwhy
