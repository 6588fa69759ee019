#pragma once

#include "base/file.h"
#include "node/cgroup_reader.h"
#include "policy/peak.h"

namespace oomwhy {

struct PeakEvidence {
    std::optional<Bytes> sampled;         // The largest sample of what it needed.
    Bytes most_cache;                     // The largest sample of file cache and the kernel's caches.
    std::optional<Bytes> kernel_peak;     // Exact, but with those caches.
    std::optional<Bytes> largest_process; // Exact, but of one process.
    bool swap_is_sampled = false;         // In `kernel_peak`.
};

std::optional<Peak> estimate_peak(const PeakEvidence& evidence);
// Whether the kernel's peak would pass for the need only because the statistics have yet to show `unaccounted`.
bool may_hide_cache(const PeakEvidence& evidence, Bytes unaccounted);

// Samples what one cgroup needs, without file cache, and keeps the largest figures.
class NeedSampler {
public:
    NeedSampler(const CgroupSource& source, std::string cgroup);

    struct Use {
        MemoryStat stat;
        Bytes swap;
    };
    std::optional<Use> read() const;
    // What is in memory now. It opens nothing.
    std::optional<Bytes> sample();
    bool awaits_statistics() const;
    StepUsage usage(Bytes largest_process);

private:
    const CgroupSource& source_;
    std::string cgroup_;
    HeldFile stat_, swap_;
    PeakEvidence most_;
    Bytes most_swap_;
};

} // namespace oomwhy
