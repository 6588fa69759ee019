#pragma once

#include "model/incident.h"

namespace oomwhy {

// Nothing unless the evidence proves a kill.
std::optional<Verdict> decide(const KillEvidence& evidence);

} // namespace oomwhy
