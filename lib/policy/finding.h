// What happened, as far as this node can tell without asking the controller.
#pragma once

#include "policy/history.h"
#include "policy/process_growth.h"
#include "policy/verdict.h"

namespace oomwhy {

// What was sampled while the step ran.
struct Samples {
    History::Time now{};
    const History* history = nullptr;
    const ProcessGrowth* victim = nullptr;
    std::optional<NodeMemory> node = {};
    bool victim_grew_alone = false;
};

// Leaves `time`, `task` and `mark` to the caller.
std::optional<Kill> diagnose_kill(const KillEvidence& evidence, const Allocation& allocation,
                                  const Samples& samples = {});

// Whether a task that ended with `wait_status` may have failed for want of address space.
bool failed_by_itself(int wait_status);
// Whether it, or the last command of its script, ended with SIGBUS.
bool had_bus_error(int wait_status);
// The lowest of `limits`, if that is below `allocated`.
std::optional<LowUlimit> find_low_ulimit(const std::vector<LowUlimit>& limits, const Reading<Bytes>& allocated);

} // namespace oomwhy
