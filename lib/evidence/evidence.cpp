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

} // namespace

StepMemory read_step_memory(const CgroupSource& source, const StepCgroups& cgroups) {
    return {read_memory(source, cgroups.tasks), read_memory(source, cgroups.job),
            read_size(source, cgroups.step, memory_files(source.version()).usage),
            tightest_limit_above(source, cgroups.job)};
}

} // namespace oomwhy
