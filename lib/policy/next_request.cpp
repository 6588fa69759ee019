#include "policy/next_request.h"

#include <algorithm>

namespace oomwhy {
namespace {

using Per = MemoryRequest::Per;

constexpr double whole_node_percent = 90; // Of its RAM, as an allocation.

std::optional<Bytes> max_mem_per_cpu(const JobInfo& job) {
    if (!job.site_limits) return std::nullopt;
    for (const RequestLimit& limit : job.site_limits->limits) {
        if (limit.source == RequestLimit::Source::max_mem_per_cpu) return limit.size;
    }
    return std::nullopt;
}

// Slurm divides a --mem-per-cpu above MaxMemPerCPU among more CPUs. srun -c then starts more tasks, or gets less memory
// than before. And as Slurm tells only the result, which is over half of MaxMemPerCPU, a multiple of that can be less
// than the owner had asked for. --mem has neither fault.
bool is_per_cpu_unsafe(Bytes asked, Bytes next, Bytes allocated, const JobInfo& job) {
    const auto most = max_mem_per_cpu(job);
    if (!most) return false;
    const bool may_be_divided = !job.request_is_default && asked * 2 > *most && allocated >= asked * 2;
    return may_be_divided || next > *most;
}

std::optional<CpuShare> find_cpu_share(Bytes of_step, std::optional<Bytes> of_job, const Allocation& allocation) {
    const auto request = allocation.known_request();
    if (!request || request->per != Per::cpu || request->size == Bytes() || of_job <= of_step) return std::nullopt;
    if (request->size * allocation.cpu_count != of_step) return std::nullopt; // Then srun had an option of its own.
    return CpuShare{allocation.cpu_count, static_cast<std::uint32_t>(of_job->count() / request->size.count())};
}

// Lowers the next size to the ceiling, and drops it if that leaves no more than `current`.
void apply_ceiling(Advice& advice, const Ceiling& ceiling, Bytes current) {
    if (!advice.next_size || *advice.next_size <= ceiling.size) return;
    advice.ceiling = ceiling;
    advice.next_size = ceiling.size > current ? std::optional(ceiling.size) : std::nullopt;
}

} // namespace

std::optional<Ceiling> find_ceiling(const MemoryRequest& request, Bytes share, const JobInfo& job) {
    if (!job.site_limits || job.node_count == 0) return std::nullopt;
    const Bytes total = job.memory.value_or(share * job.node_count);
    const Bytes per_node =
        request.per == MemoryRequest::Per::node ? request.size : std::max(share, total / job.node_count);
    const Bytes per_cpu = request.per == MemoryRequest::Per::cpu ? request.size : total / std::max(job.cpu_count, 1U);
    std::optional<Ceiling> lowest;
    for (const RequestLimit& limit : job.site_limits->limits) {
        // Slurm grants memory above this with more CPUs.
        if (limit.source == RequestLimit::Source::max_mem_per_cpu && request.per != MemoryRequest::Per::gpu) continue;
        const Bytes now = limit.per == RequestLimit::Per::cpu    ? per_cpu
                          : limit.per == RequestLimit::Per::node ? per_node
                                                                 : total;
        const Bytes most = Bytes::mib(request.size.scaled(limit.size, now).whole_mib());
        if (now > Bytes() && (!lowest || most < lowest->size)) lowest = Ceiling{most, limit.source};
    }
    return lowest;
}

std::optional<Bytes> exceeded_max_per_cpu(const MemoryRequest& request, const JobInfo& job) {
    const auto most = max_mem_per_cpu(job);
    const std::uint32_t cpus = request.per == Per::cpu ? 1 : job.cpu_count / std::max(job.node_count, 1U);
    return most && request.per != Per::gpu && request.size > *most * cpus ? most : std::nullopt;
}

std::optional<Bytes> set_job_request(Advice& advice, const Estimate& estimate, Bytes given, Bytes allocated,
                                     const Allocation& allocation) {
    std::optional<MemoryRequest> request = allocation.known_request();
    const auto& job = allocation.controller;
    advice.has_whole_node =
        advice.job.memory_is_allocated && (allocated == Bytes() || (request && request->size == Bytes()));
    if ((request && request->size == Bytes()) || given == Bytes()) return std::nullopt;
    advice.option_is_assumed = !request;
    const bool needs_per_node =
        job && request && request->per == Per::cpu &&
        is_per_cpu_unsafe(request->size, request_for(estimate, request->size, given), allocated, *job);
    advice.replaces_per_cpu = needs_per_node && !advice.request_is_default;
    // With one CPU the two options are the same, and --mem is the one that people know.
    const bool is_default_of_one_cpu = advice.request_is_default && job->cpu_count == 1;
    if (!request || needs_per_node || is_default_of_one_cpu) request = MemoryRequest{Per::node, allocated};
    advice.option = request->per;
    advice.next_size = request_for(estimate, request->size, given);

    const auto ceiling = job ? find_ceiling(*request, allocated, *job) : std::nullopt;
    const bool may_have_larger_node =
        ceiling && ceiling->source == RequestLimit::Source::largest_node && !job->site_limits->knows_largest_node;
    if (ceiling && !may_have_larger_node) {
        apply_ceiling(advice, *ceiling, request->size);
    } else if (allocation.node_ram && allocated >= allocation.node_ram->percent(whole_node_percent)) {
        advice.has_whole_node = true;
        advice.next_size.reset();
    }
    if (!advice.next_size) return std::nullopt;
    if (job) advice.max_per_cpu = exceeded_max_per_cpu({request->per, *advice.next_size}, *job);
    return given.scaled(*advice.next_size, request->size);
}

std::optional<Bytes> set_step_request(Advice& advice, const Estimate& estimate, Bytes given, Bytes allocated,
                                      const Allocation& allocation) {
    advice.request_is_default = false;
    advice.option = Per::node;
    if (given == Bytes()) return std::nullopt;
    advice.cpu_share = find_cpu_share(allocated, advice.job.allocated, allocation);
    if (advice.cpu_share) advice.option = Per::cpu;
    const std::uint32_t parts = advice.cpu_share ? advice.cpu_share->of_step : 1;
    const Bytes asked = allocated / parts;
    advice.next_size = request_for(estimate, asked, given);
    if (advice.job.allocated > Bytes()) {
        const Bytes most = Bytes::mib((*advice.job.allocated / parts).whole_mib());
        apply_ceiling(advice, {most, RequestLimit::Source::job}, asked);
    }
    return advice.next_size ? std::optional(given.scaled(*advice.next_size, asked)) : std::nullopt;
}

} // namespace oomwhy
