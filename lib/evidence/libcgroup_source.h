#pragma once

#include "evidence/cgroup_source.h"

namespace oomwhy {

// Reads through libcgroup if this build has it and it knows this mount (0.41 has no v2), otherwise directly.
std::unique_ptr<CgroupSource> open_with_libcgroup(CgroupVersion version, const CgroupMount& mount);

} // namespace oomwhy
