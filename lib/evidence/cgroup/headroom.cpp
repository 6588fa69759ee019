#include "evidence/cgroup/headroom.h"

#include <algorithm>

namespace oomwhy {

HeadroomReader::HeadroomReader(const CgroupSource& source, const StepCgroups& cgroups, const std::string& own_cgroup) {
    const MemoryFileNames& files = memory_files(source.version());
    for (const std::string& cgroup : ancestors_of(own_cgroup + "/.")) {
        if (const auto limit = read_limit(source, cgroup); !limit || limit->is_unlimited()) continue;
        limits_.push_back({HeldFile(source.path_of(cgroup, files.limit)), HeldFile(source.path_of(cgroup, files.usage)),
                           HeldFile(source.path_of(cgroup, "memory.stat"))});
    }
    if (source.version() == CgroupVersion::v2) population_ = HeldFile(source.path_of(cgroups.tasks, "cgroup.events"));
}

Headroom HeadroomReader::read() const {
    Headroom headroom;
    HeldFile::Buffer buffer;
    for (const Files& files : limits_) {
        const auto limit = parse_cgroup_size(files.limit.read(buffer));
        const auto usage = parse_cgroup_size(files.usage.read(buffer));
        if (!limit || !usage) continue;
        const auto stat = parse_memory_stat(files.stat.read(buffer));
        const auto used = stat ? stat->less_cache(*usage) : std::nullopt;
        const Bytes taken = used && stat->unwritten ? std::min(*usage, *used + *stat->unwritten) : *usage;
        headroom.free = std::min(headroom.free, *limit - taken);
        if (&files == limits_.data()) headroom.used = used;
    }
    headroom.tasks_are_gone = parse_cgroup_counter(population_.read(buffer), "populated") == 0U;
    return headroom;
}

bool HeadroomReader::has(Bytes room) const {
    HeldFile::Buffer buffer;
    const auto is_near_limit = [&](const Files& files) {
        const auto limit = parse_cgroup_size(files.limit.read(buffer));
        const auto usage = parse_cgroup_size(files.usage.read(buffer));
        return limit && usage && *limit - *usage < room;
    };
    return std::none_of(limits_.begin(), limits_.end(), is_near_limit) || read().free >= room;
}

} // namespace oomwhy
