#include "evidence/evidence.h"

namespace oomwhy {
namespace {

Reading<Bytes> tightest_limit_above(const CgroupSource& source, const std::string& cgroup) {
    Bytes tightest = Bytes::unlimited();
    for (const std::string& ancestor : ancestors_of(cgroup)) {
        if (ancestor == "/") break; // The root has no limit.
        auto limit = read_limit(source, ancestor);
        if (!limit) return limit;
        tightest = std::min(tightest, *limit);
    }
    return tightest;
}

// Not the job's usage less this step's: that would count what steps left behind when they ended.
Reading<Bytes> held_by_other_steps(const CgroupSource& source, const StepCgroups& cgroups) {
    Bytes total;
    for (const std::string& step : source.children(cgroups.job)) {
        if (step == cgroups.step) continue;
        const auto stat = read_stat(source, step);
        if (!stat && stat.failure().error != ENOENT) return stat.failure();
        if (stat) total = total + stat->anonymous;
    }
    return total;
}

} // namespace

StepMemory read_step_memory(const CgroupSource& source, const StepCgroups& cgroups) {
    return {read_memory(source, cgroups.tasks), read_memory(source, cgroups.job), held_by_other_steps(source, cgroups),
            tightest_limit_above(source, cgroups.job)};
}

} // namespace oomwhy
