// A profile, or a record's curve, as the terminal shows it.
#pragma once

#include "jobs/job.h"
#include "profiles/profile.h"
#include "text/message.h"

namespace oomwhy {

// Nothing unless the run's record has a curve.
std::optional<Profile> recorded_profile(const Job& job, const Run& run);
// For `oomwhy JOBID`. Empty if there is too little to draw.
std::string recorded_drawing(const Job& job, const MessageStyle& style, bool utf8);
// What `oomwhy profile` prints.
std::string profile_text(const ProfileOverview& overview, std::optional<bool> is_running, const MessageStyle& style,
                         bool utf8);

} // namespace oomwhy
