#pragma once

#include "base/file.h"
#include "policy/peak.h"
#include "sampling/watched_cgroups.h"

namespace oomwhy {

// Samples what one cgroup needs, without file cache, and keeps the largest figures.
class NeedSampler {
public:
    NeedSampler(const CgroupSource& source, std::string cgroup);

    // What is in memory now. It opens nothing.
    std::optional<Bytes> sample();
    StepUsage usage(Bytes largest_process);

private:
    const CgroupSource& source_;
    std::string cgroup_;
    HeldFile stat_, swap_;
    PeakEvidence most_;
    Bytes most_swap_;
};

} // namespace oomwhy
