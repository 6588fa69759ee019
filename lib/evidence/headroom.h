#pragma once

#include "base/file.h"
#include "evidence/cgroup_memory.h"

namespace oomwhy {

// How much more slurmstepd may allocate before a limit is reached. Once made, it opens and allocates nothing.
class Headroom {
public:
    Headroom() = default;
    Headroom(const CgroupSource& source, const StepCgroups& cgroups);

    // Clean file cache counts as room. Limits that cannot be read are left out.
    bool at_least(Bytes wanted) const;
    // What the job uses apart from file cache.
    std::optional<Bytes> unreclaimable() const;
    // Whether the step is known to have no process left (v2).
    bool tasks_are_gone() const;

private:
    struct Gauge {
        HeldFile limit, usage, stat;
    };

    std::vector<Gauge> gauges_; // The job's comes first.
    HeldFile population_;
};

} // namespace oomwhy
