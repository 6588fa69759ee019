// The command that runs an array's killed tasks again.
#pragma once

#include "commands/explain/explanation.h"

#include <set>

namespace oomwhy {

using Indices = std::set<std::uint32_t>;

// "1-3,7", as --array takes it.
std::string index_ranges(const Indices& indices);
// One word for a POSIX shell, or for bash if it holds a control character. It never runs anything.
std::string shell_word(std::string_view text);

struct Rerun {
    Indices indices;
    std::optional<MemoryOption> request; // None if the size was not at fault.
    bool is_guess = false;               // The request is twice the last one, for want of an estimate.
    std::string options;                 // "--array=3,7 --mem=200M"
    std::optional<std::string> command;  // None if Slurm keeps too little of the first one.
    bool may_have_lost_quotes = false;
};

// Of the tasks that ended after a kill, those that sbatch's options can cure. Nothing if there are none.
std::optional<Rerun> plan_rerun(const std::vector<ExplainedJob>& tasks, const SubmittedCommand& submitted);

} // namespace oomwhy
