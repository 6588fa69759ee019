// Who gets a warning's signal. Most processes that do not handle one are ended by it.
#pragma once

#include "node/cgroup_reader.h"
#include "node/task_table.h"

#include <functional>

namespace oomwhy {

// Each of `tasks` that handles it, or else the topmost of its descendants that do. TERM and INT are meant to end a
// program, so the tasks get those where nothing handles them.
std::vector<ProcessStatus> choose_receivers(const std::vector<ProcessStatus>& processes,
                                            const std::vector<pid_t>& tasks, int signal,
                                            const std::function<bool(const ProcessStatus&)>& handles);

bool script_sets_trap(std::string_view script, int signal, std::string_view signal_name);

// Sends the signal to whoever handles it, and names them. It reads scripts, so it is for a child that runs as the user.
std::vector<std::string> send_warning_signal(const Step& step, const CgroupReader& cgroups, const TaskTable& tasks);

} // namespace oomwhy
