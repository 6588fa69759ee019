#pragma once

#include "slurm/job_rows.h"

namespace oomwhy {

// Where a job's profile may be, the likeliest first. Nothing here looks whether it is.
std::vector<std::string> profile_places(const JobIdentity& job);
// The directory above one that `oomwhy watch` asks for. It is hidden, so that it matches none of the job's own
// patterns.
std::string watch_directory(const JobIdentity& job);

} // namespace oomwhy
