// Programs that pick the size of a large buffer themselves, whatever the job's limit is.
#pragma once

#include "model/incident.h"

namespace oomwhy {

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
