// What follows from a finding once the allocation is known.
#pragma once

#include "policy/audit.h"
#include "policy/next_size.h"
#include "policy/processes.h"

namespace oomwhy {

struct StepLimits {
    Reading<Bytes> job, step;
};

// `memory` was read after the finding. `age` is how long the job had run by then.
Advice advise(const Finding& finding, const StepMemory& memory, const StepLimits& at_start,
              const Allocation& allocation, std::chrono::seconds age = {});

} // namespace oomwhy
