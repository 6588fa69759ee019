#pragma once

#include "profiles/profile.h"

namespace oomwhy {

// One HTML file, which runs no script and fetches nothing.
std::string profile_page(const ProfileOverview& overview, std::optional<bool> is_running);

} // namespace oomwhy
