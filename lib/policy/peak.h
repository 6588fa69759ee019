// How much a step that ended well has needed.
#pragma once

#include "model/record.h"

namespace oomwhy {

struct PeakEvidence {
    std::optional<Bytes> sampled;         // The largest sample of what it needed.
    Bytes most_cache;                     // The largest sample of file cache and the kernel's caches.
    std::optional<Bytes> kernel_peak;     // Exact, but with those caches.
    std::optional<Bytes> largest_process; // Exact, but of one process.
    bool swap_is_sampled = false;         // In `kernel_peak`.
};

// A peak that is no more above a known one than this is not worth a call to the controller.
constexpr double peak_tolerance_percent = 102;

std::optional<Peak> estimate_peak(const PeakEvidence& evidence);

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
