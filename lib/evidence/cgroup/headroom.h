#pragma once

#include "base/file.h"
#include "evidence/cgroup/memory.h"

namespace oomwhy {

// How much more slurmstepd may allocate before a limit is reached. Once made, it opens and allocates nothing.
class Headroom {
public:
    Headroom() = default;
    // `own_cgroup` is slurmstepd's: which limits it is under differs between releases.
    Headroom(const CgroupSource& source, const StepCgroups& cgroups, const std::string& own_cgroup);

    bool is_limited() const { return !gauges_.empty(); }

    // Clean file cache counts as room. Limits that cannot be read are left out.
    bool at_least(Bytes wanted) const;
    // What is used under the nearest limit, apart from file cache.
    std::optional<Bytes> unreclaimable() const;
    // Whether the step is known to have no process left (v2).
    bool tasks_are_gone() const;

private:
    struct Gauge {
        HeldFile limit, usage, stat;
    };

    std::vector<Gauge> gauges_; // The nearest comes first.
    HeldFile population_;
};

} // namespace oomwhy
