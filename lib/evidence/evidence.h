// What is known about one kill, or one stall, before anything is concluded.
#pragma once

#include "evidence/kmsg/parser.h"

namespace oomwhy {

StepMemory read_step_memory(const CgroupSource& source, const StepCgroups& cgroups);

} // namespace oomwhy
