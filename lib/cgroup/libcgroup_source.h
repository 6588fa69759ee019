#pragma once

#include "cgroup/memory.h"

namespace oomwhy {

// Reads through libcgroup if this build has it and it knows this mount (0.41 has no v2), otherwise directly.
// It is loaded here and not before: srun loads the plugin too, and would be slower by it and its libsystemd.
std::unique_ptr<CgroupSource> open_with_libcgroup(CgroupVersion version, const CgroupMount& mount);

} // namespace oomwhy
