// One summary of all the tasks of an array.
#pragma once

#include "commands/explain/rerun.h"

namespace oomwhy {

struct ArraySummary {
    std::string id;
    std::uint64_t tasks = 0, unfinished = 0, never_started = 0;
    std::map<std::string, Indices> by_code;    // Memory trouble in the last run.
    std::map<std::string, std::string> hints;  // By code.
    std::map<std::string, Indices> other_ends; // Failures with no sign of it, by how they ended.
    Indices cured;                             // Hit in an earlier run, and then completed.
    std::uint64_t completed = 0;               // With no trouble in the last run.
    std::vector<Bytes> used;                   // Their MaxRSS, in ascending order.
    Indices unread;                            // Failed, and their output could not be read.
    std::string first_unread;
    bool has_unattributed_text = false;
    std::optional<Rerun> rerun;
};

ArraySummary summarise_array(const std::vector<ExplainedJob>& tasks, const SubmittedCommand& submitted);
std::string summary_text(const ArraySummary& summary);
JsonObject summary_json(const ArraySummary& summary);

} // namespace oomwhy
