// How much a job needs, from the evidence of its kill, and the request that would give it that.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// Of the memory on this node.
struct Estimate {
    Basis basis = Basis::guess;
    Bytes need;                      // With no margin. A lower bound: there may be more behind the next obstacle.
    Bytes least;                     // The smallest request that is worth a run. Always more than was reached.
    Bytes most = Bytes::unlimited(); // The largest that the evidence justifies.
};

// `reached` has just proved too little. `time_left` is until the job's time limit, and `cpus` are the step's.
Estimate estimate_need(Bytes reached, const FullLimit& limit, const std::optional<Victim>& victim,
                       std::optional<std::chrono::seconds> time_left, std::uint32_t cpus);

// The next value of an option, with a margin. Its value `asked` gave a limit of `given`, which is not zero.
Bytes request_for(const Estimate& estimate, Bytes asked, Bytes given);

// The same where nothing is known but that `asked` was too little.
Bytes request_after_kill(Bytes asked);

// Whether memory grew steadily, and neither an allocation nor workers that were starting explain that.
bool was_still_growing(const FullLimit& limit, std::optional<Basis> basis);

} // namespace oomwhy
