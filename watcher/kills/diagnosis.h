// From evidence to a kill and its cause, as far as this node can tell without asking the controller.
#pragma once

#include "policy/history.h"
#include "samples/process_growth.h"

namespace oomwhy {

// Nothing unless the evidence proves a kill.
std::optional<Verdict> decide(const KillEvidence& evidence);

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

} // namespace oomwhy
