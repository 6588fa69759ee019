#pragma once

#include "sampling/task_table.h"
#include "sampling/watched_cgroups.h"

namespace oomwhy {

// Sends the signal to whoever handles it, and names them. It reads scripts, so it is for a child that runs as the user.
std::vector<std::string> send_warning_signal(const Step& step, const WatchedCgroups& cgroups, const TaskTable& tasks);

} // namespace oomwhy
