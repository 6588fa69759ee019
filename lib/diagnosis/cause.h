#pragma once

#include "base/names.h"

namespace oomwhy {

enum class Cause { job_limit, step_limit, nested_limit, parent_limit, node_memory, numa_memory, undetermined, stalled };

// Scripts depend on these.
constexpr Names<Cause, 8> cause_codes = {{"job-limit", "step-limit", "nested-limit", "parent-limit", "node-memory",
                                          "numa-memory", "undetermined", "stalled"}};

} // namespace oomwhy
