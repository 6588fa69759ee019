#pragma once

#include "model/profile.h"
#include "profiling/program_sampler.h"
#include "samples/need_sampler.h"

namespace oomwhy {

// The kernel's peak of a cgroup. From Linux 6.12, root can open it so that it is reset for this reader alone.
struct PeakFile {
    Descriptor file;
    bool can_be_reset = false;

    static PeakFile open(const CgroupSource& source, const std::string& cgroup);
};

// One reading of a cgroup.
struct UseReading {
    ProfileSample sample;
    Bytes cache; // All else that the kernel's peak counts.
};
// A peak between two readings that neither shows. `kernel_peak` was reached between them.
std::optional<ProfileSample> peak_between(const UseReading& before, const UseReading& after, Bytes kernel_peak);

// A cgroup's statistics can be 2 s old, while its usage is exact. This takes all that they lack for processes' memory.
Bytes most_used(const MemoryStat& stat, Bytes usage);
// This takes only as much of it as `programs` hold: the rest may be file cache.
Bytes used_by(const std::vector<ProgramUse>& programs, const MemoryStat& stat, Bytes usage);

// Samples a job's memory and programs on this node, and the peaks that fall between the samples.
class UseSampler {
public:
    UseSampler(const CgroupSource& source, const std::string& cgroup, const PeakFile& peak);

    // Such a peak, if there was one, and then the present. Empty if the cgroup cannot be read.
    std::vector<ProfileSample> sample(Time now);

private:
    // Since the last call.
    std::optional<Bytes> take_kernel_peak();

    NeedSampler need_;
    ProgramSampler programs_;
    HeldFile usage_;
    const PeakFile& peak_;
    Bytes known_peak_;
    std::optional<UseReading> last_;
};

} // namespace oomwhy
