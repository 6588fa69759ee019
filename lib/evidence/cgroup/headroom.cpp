#include "evidence/cgroup/headroom.h"

#include <algorithm>

namespace oomwhy {

Headroom::Headroom(const CgroupSource& source, const StepCgroups& cgroups, const std::string& own_cgroup) {
    const MemoryFileNames& files = memory_files(source.version());
    for (const std::string& cgroup : ancestors_of(own_cgroup + "/.")) {
        if (const auto limit = read_limit(source, cgroup); !limit || limit->is_unlimited()) continue;
        gauges_.push_back({HeldFile(source.path_of(cgroup, files.limit)), HeldFile(source.path_of(cgroup, files.usage)),
                           HeldFile(source.path_of(cgroup, "memory.stat"))});
    }
    if (source.version() == CgroupVersion::v2) population_ = HeldFile(source.path_of(cgroups.tasks, "cgroup.events"));
}

bool Headroom::at_least(Bytes wanted) const {
    return std::all_of(gauges_.begin(), gauges_.end(), [wanted](const Gauge& gauge) {
        HeldFile::Buffer buffer;
        const auto limit = parse_cgroup_size(gauge.limit.read(buffer));
        const auto usage = parse_cgroup_size(gauge.usage.read(buffer));
        if (!limit || !usage || *limit - *usage >= wanted) return true;
        const auto stat = parse_memory_stat(gauge.stat.read(buffer));
        return stat && stat->cache && stat->unwritten && *limit + (*stat->cache - *stat->unwritten) - *usage >= wanted;
    });
}

std::optional<Bytes> Headroom::unreclaimable() const {
    if (gauges_.empty()) return std::nullopt;
    HeldFile::Buffer buffer;
    const auto usage = parse_cgroup_size(gauges_.front().usage.read(buffer));
    const auto stat = parse_memory_stat(gauges_.front().stat.read(buffer));
    return usage && stat && stat->cache ? std::optional(*usage - *stat->cache) : std::nullopt;
}

bool Headroom::tasks_are_gone() const {
    HeldFile::Buffer buffer;
    return parse_cgroup_counter(population_.read(buffer), "populated") == 0U;
}

} // namespace oomwhy
