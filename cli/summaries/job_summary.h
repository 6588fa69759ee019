// What `oomwhy JOBID` says of one job, or of one task of an array.
#pragma once

#include "summaries/phrases.h"

namespace oomwhy {

struct JobSummary {
    const Job& job;
    std::vector<const Job*> reruns = {}; // Later submissions.
    std::optional<NextSize> next = {};
    std::optional<Rerun> rerun = {};
    std::optional<CurrentUse> current = {}; // If it is running.
    bool accounting_keeps_comments = true;
    bool utf8 = false;
};

// Of a history with one job. It does no I/O, and leaves the last three fields to the caller.
JobSummary summarise_job(const JobHistory& history);
// The answer, then its curve, the plugin's reports, then the line that runs it again.
std::string summary_text(const JobSummary& summary, bool is_verbose, const MessageStyle& style);

} // namespace oomwhy
