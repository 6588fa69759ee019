#pragma once

#include "diagnosis/cause.h"
#include "evidence/evidence.h"

namespace oomwhy {

struct Verdict {
    Cause cause = Cause::undetermined;
    bool certain = true; // Otherwise the report says "probably".
    // For `undetermined`.
    std::vector<Cause> ruled_out = {};
    std::vector<Failure> obstacles = {};
};

// Nothing unless the evidence proves a kill.
std::optional<Verdict> decide(const KillEvidence& evidence);

} // namespace oomwhy
