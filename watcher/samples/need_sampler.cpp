#include "samples/need_sampler.h"

namespace oomwhy {
namespace {

bool is_little_of_peak(Bytes cache, Bytes kernel_peak) {
    return cache <= kernel_peak.percent(10);
}

} // namespace

std::optional<Peak> estimate_peak(const PeakEvidence& evidence) {
    // A task's figure starts from the size of the slurmstepd that forked it.
    constexpr Bytes slurmstepd_size = Bytes::mib(32);
    if (evidence.kernel_peak && is_little_of_peak(evidence.most_cache, *evidence.kernel_peak)) {
        // Or files were written and deleted between samples, which errs on the safe side.
        return Peak{*evidence.kernel_peak - evidence.most_cache, evidence.swap_is_sampled};
    }
    if (!evidence.sampled) return std::nullopt;
    const Bytes process = evidence.largest_process > slurmstepd_size ? *evidence.largest_process : Bytes();
    return Peak{std::min(std::max(*evidence.sampled, process), evidence.kernel_peak.value_or(Bytes::unlimited())),
                true};
}

bool may_hide_cache(const PeakEvidence& evidence, Bytes unaccounted) {
    // Each CPU keeps up to 256 KiB charged in advance, which no statistic ever shows.
    constexpr Bytes charged_in_advance = Bytes::mib(32);
    return evidence.kernel_peak && unaccounted > charged_in_advance &&
           is_little_of_peak(evidence.most_cache, *evidence.kernel_peak) &&
           !is_little_of_peak(evidence.most_cache + unaccounted, *evidence.kernel_peak);
}

NeedSampler::NeedSampler(const CgroupSource& source, std::string cgroup)
    : source_(source), cgroup_(std::move(cgroup)), stat_(source.path_of(cgroup_, "memory.stat")) {
    if (source.version() == CgroupVersion::v2) swap_ = HeldFile(source.path_of(cgroup_, "memory.swap.current"));
}

std::optional<NeedSampler::Use> NeedSampler::read() const {
    HeldFile::Buffer buffer;
    const std::string_view text = stat_.read(buffer);
    const auto stat = parse_memory_stat(text);
    if (!stat) return std::nullopt;
    const auto v1_swap = parse_cgroup_counter(text, "total_swap");
    // On v2, a page that has come back can keep its place in swap.
    const Bytes swap =
        v1_swap ? Bytes(*v1_swap) : parse_cgroup_size(swap_.read(buffer)).value_or(Bytes()) - stat->swap_cached;
    return Use{*stat, swap};
}

std::optional<Bytes> NeedSampler::sample() {
    const auto use = read();
    if (!use) return std::nullopt;
    const auto& [stat, swap] = *use;
    most_swap_ = std::max(most_swap_, swap);
    most_.sampled = std::max(most_.sampled.value_or(Bytes()), stat.needed() + swap);
    most_.most_cache = std::max(most_.most_cache, stat.files.value_or(Bytes()) + stat.reclaimable_kernel);
    return stat.needed();
}

bool NeedSampler::awaits_statistics() const {
    const auto use = read();
    if (!use || !use->stat.total) return false;
    const MemoryFileNames& files = memory_files(source_.version());
    const auto charged = read_size(source_, cgroup_, files.usage);
    PeakEvidence evidence = most_;
    evidence.kernel_peak = read_size(source_, cgroup_, files.peak).optional();
    return charged && may_hide_cache(evidence, *charged - *use->stat.total);
}

StepUsage NeedSampler::usage(Bytes largest_process) {
    sample();
    StepUsage usage = {read_memory(source_, cgroup_), std::nullopt, most_swap_};
    PeakEvidence evidence = most_;
    evidence.largest_process = largest_process;
    if (const auto& peak = usage.memory.peak) {
        const bool is_v1 = source_.version() == CgroupVersion::v1;
        const auto kernels =
            read_size(source_, cgroup_, is_v1 ? "memory.memsw.max_usage_in_bytes" : "memory.swap.peak");
        if (kernels) usage.swap = std::max(usage.swap, is_v1 ? *kernels - *peak : *kernels);
        evidence.kernel_peak = *peak + usage.swap;
        evidence.swap_is_sampled = !kernels && usage.swap > Bytes();
    }
    usage.peak = estimate_peak(evidence);
    return usage;
}

} // namespace oomwhy
