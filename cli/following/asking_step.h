#pragma once

#include "jobs/job.h"

namespace oomwhy {

// Runs a step of a moment on each of the job's nodes, whose watcher then starts a profile. Gives that profile's
// directory.
Reading<std::string> ask_for_profile(const Job& job);

} // namespace oomwhy
