// What a job's processes say of its size: which are workers that have still to grow, and which pick their own buffer.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// Whether one of these processes is far above the others, which are not on their way to its size.
bool is_imbalanced(const ProcessGroup& group, const std::optional<Victim>& victim);

// What they would add if each worker grew as large as the largest will. Zero unless there are several workers.
// `cpus` is the step's on this node.
Bytes growth_of_workers(const ProcessGroup& group, const std::optional<Victim>& victim, std::uint32_t cpus);

struct OwnBuffer {
    std::string_view program; // As the kernel names its process.
    std::string_view purpose; // "for sorting"
    std::string_view option;  // What makes it smaller.
};

// Null for a program that is not known to have one.
const OwnBuffer* own_buffer_of(std::string_view program);
// One that has, and held much of the limit, or else empty. In a pipeline it need not be the victim.
std::string find_own_buffer(const FullLimit& limit, const std::optional<Victim>& victim);

} // namespace oomwhy
