// Finds the marks' channel for a process that has lost its variable.
#pragma once

#include <optional>
#include <string>

namespace oomwhy {

// What marks::variable would hold, from this process's descriptors, or else its ancestors'.
std::optional<std::string> find_mark_channel(bool ask_ancestors);

} // namespace oomwhy
