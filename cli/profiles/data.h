// A profile for programs and for spreadsheets.
#pragma once

#include "profiles/profile.h"

namespace oomwhy {

// One object. Times are milliseconds from the run's start.
std::string profile_json(const ProfileOverview& overview);
// A row for each sample, with no newline after the last.
std::string profile_csv(const ProfileOverview& overview);

} // namespace oomwhy
