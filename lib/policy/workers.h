// Which of a job's processes of one name are workers, and how much they have still to grow.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// Whether one of these processes is far above the others, which are not on their way to its size.
bool is_imbalanced(const ProcessGroup& group, const std::optional<Victim>& victim);

// What they would add if each worker grew as large as the largest will. Zero unless there are several workers.
// `cpus` is the step's on this node.
Bytes growth_of_workers(const ProcessGroup& group, const std::optional<Victim>& victim, std::uint32_t cpus);

} // namespace oomwhy
