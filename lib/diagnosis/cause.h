#pragma once

#include "base/names.h"

namespace oomwhy {

enum class Cause {
    job_limit,
    step_limit,
    nested_limit,
    parent_limit,
    node_memory,
    numa_memory,
    undetermined,
    stalled,
    near_limit,
};

// Scripts depend on these.
constexpr Names<Cause, 9> cause_codes = {{"job-limit", "step-limit", "nested-limit", "parent-limit", "node-memory",
                                          "numa-memory", "undetermined", "stalled", "near-limit"}};

constexpr bool is_cause_of_kill(Cause cause) {
    return cause != Cause::stalled && cause != Cause::near_limit;
}

} // namespace oomwhy
