#pragma once

#include <sys/wait.h>

namespace oomwhy {

// A shell exits with this plus the signal that ended its command.
constexpr int shell_signal_base = 128;

// The signal that ended a process, or the command of a shell. Not positive if there was none.
constexpr int ending_signal(int wait_status) {
    return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status) - shell_signal_base;
}

} // namespace oomwhy
