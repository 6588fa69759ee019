#include "policy/ceiling.h"

#include <algorithm>

namespace oomwhy {

bool adds_cpus(const RequestLimit& limit, const MemoryRequest& request) {
    return limit.source == RequestLimit::Source::max_mem_per_cpu && request.per != MemoryRequest::Per::gpu;
}

std::optional<Ceiling> find_ceiling(const MemoryRequest& request, Bytes share, const JobInfo& job) {
    if (!job.site_limits || job.node_count == 0) return std::nullopt;
    const Bytes total = job.memory.value_or(share * job.node_count);
    const Bytes per_node =
        request.per == MemoryRequest::Per::node ? request.size : std::max(share, total / job.node_count);
    const Bytes per_cpu = request.per == MemoryRequest::Per::cpu ? request.size : total / std::max(job.cpu_count, 1U);
    std::optional<Ceiling> lowest;
    for (const RequestLimit& limit : job.site_limits->limits) {
        if (adds_cpus(limit, request)) continue;
        const Bytes now = limit.per == RequestLimit::Per::cpu    ? per_cpu
                          : limit.per == RequestLimit::Per::node ? per_node
                                                                 : total;
        const Bytes most = Bytes::mib(request.size.scaled(limit.size, now).count() / Bytes::mib(1).count());
        if (now > Bytes() && (!lowest || most < lowest->size)) lowest = Ceiling{most, limit.source};
    }
    return lowest;
}

} // namespace oomwhy
