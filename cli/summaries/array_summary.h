// One summary of all the tasks of an array. It does no I/O.
#pragma once

#include "jobs/unused.h"
#include "summaries/phrases.h"

namespace oomwhy {

// How the tasks of a rerun fared.
struct LaterArray {
    JobId id;
    std::optional<Bytes> had = {}; // The most that any task had.
    Indices troubled = {}, completed = {}, failed = {}, unfinished = {};
};

struct ArraySummary {
    using Groups = std::map<std::string, Indices>;

    const Job* task = nullptr; // Any that has its name and its owner.
    std::optional<std::time_t> submitted;
    std::uint64_t tasks = 0, unfinished = 0, never_started = 0;
    Groups by_code;                             // Memory trouble in the last run.
    std::map<std::string, const Job*> examples; // By code.
    Groups other_ends;                          // Failures with no sign of it, by how they ended.
    Indices unchecked;                          // Those of them whose output could not be checked.
    const JobOutput* first_unchecked = nullptr;

    Indices cured;         // Hit in an earlier run, and then completed.
    Indices hit_again;     // Hit in an earlier run, and in the last.
    Groups waiting, stuck; // To run again, and unable to, by Slurm's reason.
    Indices not_retried;
    const LoggedReport* first_refusal = nullptr;

    std::uint64_t completed = 0;  // With no trouble in the last run.
    std::optional<Spread> used;   // By those.
    bool used_is_max_rss = false; // Some have no recorded peak, so all are Slurm's figures.

    std::optional<JobId> original;
    std::vector<LaterArray> reruns;
    std::optional<NextSize> next;
    std::optional<Rerun> rerun;
};

ArraySummary summarise_array(const JobHistory& history);
std::string summary_text(const ArraySummary& summary, bool is_verbose, const MessageStyle& style);

// For --tasks.
struct TaskPeak {
    enum class By { kernel, samples, limit, max_rss };
    Bytes size;
    By by;
};
std::optional<TaskPeak> task_peak(const Run& run);

} // namespace oomwhy
