// Sets of an array's tasks.
#pragma once

#include "model/job_id.h"
#include "slurm/job.h"

namespace oomwhy {

// Of "5_3", or of tasks that wait together, as in "5_[1,4-20:2%3]". Empty for any other job.
Indices indices_of(const Job& job);
// "1 task", "4 tasks"
std::string count_phrase(std::uint64_t tasks);
// "4 tasks (1-3,7)"
std::string tasks_phrase(const Indices& indices);

} // namespace oomwhy
