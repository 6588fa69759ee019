// The command that runs a killed job, or an array's killed tasks, again. It does no I/O.
#pragma once

#include "jobs/history.h"

namespace oomwhy {

struct Rerun {
    Indices indices;                      // Empty for a job that is no array's task.
    std::optional<MemoryRequest> request; // None if the size was not at fault.
    std::string options;                  // "--array=3,7 --mem=200M"
    Reading<std::string> command;         // For the shell.
    bool may_have_lost_quotes = false;
    bool exports_environment = true;
};

// Of what was short of memory, has not been run again since, and can be cured by sbatch's options, if anything.
std::optional<Rerun> plan_rerun(const JobHistory& history);

// Whether it shows what the job ran: a script's path, or --wrap.
bool names_its_script(const SubmitLine& line);
// Whether two commands differ at most in their memory, their tasks, and how they are submitted.
bool is_same_command(const SubmitLine& one, const SubmitLine& other);

} // namespace oomwhy
