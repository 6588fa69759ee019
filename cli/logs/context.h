#pragma once

#include "base/bytes.h"

namespace oomwhy {

// What is known of the job that wrote the log. `oomwhy log` knows nothing.
struct LogContext {
    std::optional<Bytes> allocation; // On one node.
    bool succeeded = false;          // Then text is only quoted: programs catch such errors and go on.
    bool kill_is_explained = false;  // By the caller. Slurm's line about it is then left out, and text is only quoted.
    bool state_explains_sigkill = false;    // As TIMEOUT or CANCELLED does. Signs of SIGKILL are then left out.
    std::optional<Bytes> largest_node = {}; // The most memory of any node that the job could use.
    std::optional<Bytes> most_used = {};    // On one node. An upper bound.
};

} // namespace oomwhy
