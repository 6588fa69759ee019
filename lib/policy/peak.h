// How much a step that ended well has needed.
#pragma once

#include "model/record.h"

namespace oomwhy {

// A peak that is no more above a known one than this is not worth a call to the controller.
constexpr double peak_tolerance_percent = 102;

struct StepUsage {
    CgroupMemory memory;
    std::optional<Peak> peak;
    Bytes swap = {}; // The part of that which was in swap.
};

// For a warning.
struct NearLimit {
    Bytes need, limit;
    bool of_step = false;
};

} // namespace oomwhy
