#include "profiling/use_sampler.h"

#include <unistd.h>

namespace oomwhy {

PeakFile PeakFile::open(const CgroupSource& source, const std::string& cgroup) {
    const std::string path = source.path_of(cgroup, memory_files(source.version()).peak);
    // On v1, a write would reset it for Slurm's accounting too.
    auto file = source.version() == CgroupVersion::v2 ? Descriptor::open(path, O_RDWR) : Failure();
    if (file) return {std::move(*file), true};
    file = Descriptor::open(path);
    return {file ? std::move(*file) : Descriptor(), false};
}

std::optional<ProfileSample> peak_between(const UseReading& before, const UseReading& after, Bytes kernel_peak) {
    const Bytes peak = kernel_peak - std::max(before.cache, after.cache);
    const Bytes sampled = std::max(before.sample.used, after.sample.used);
    // A file that was deleted may have been larger just before.
    const bool may_be_cache = before.cache - after.cache > (peak - sampled) / 4;
    if (peak < sampled.percent(102) + Bytes::mib(2) || may_be_cache) return std::nullopt;
    // A program that had come half of the way has gone on to it, and ended. Otherwise the middle is the best guess.
    const bool was_under_way = before.sample.used >= peak / 2 && before.sample.used > after.sample.used;
    const Time time = was_under_way ? before.sample.time + Time(1) : (before.sample.time + after.sample.time) / 2;
    return ProfileSample{time, peak, {}, std::min(before.sample.swap, after.sample.swap), {}, true};
}

Bytes most_used(const MemoryStat& stat, Bytes usage) {
    const Bytes uncounted = stat.accounts_for(usage) ? Bytes() : usage - stat.total.value_or(usage);
    return std::min(stat.needed() + uncounted, usage);
}

Bytes used_by(const std::vector<ProgramUse>& programs, const MemoryStat& stat, Bytes usage) {
    Bytes held = stat.shared;
    for (const ProgramUse& program : programs) held = held + program.total;
    return std::min(std::max(held, stat.needed()), most_used(stat, usage));
}

UseSampler::UseSampler(const CgroupSource& source, const std::string& cgroup, const PeakFile& peak)
    : need_(source, cgroup), programs_(source, cgroup),
      usage_(source.path_of(cgroup, memory_files(source.version()).usage)), peak_(peak) {}

std::optional<Bytes> UseSampler::take_kernel_peak() {
    std::array<char, 32> text{};
    const ssize_t size = ::pread(peak_.file.number(), text.data(), text.size(), 0);
    const auto peak = parse_cgroup_size({text.data(), size > 0 ? static_cast<std::size_t>(size) : 0});
    if (!peak || *peak <= known_peak_) return std::nullopt;
    const bool is_reset = peak_.can_be_reset && ::write(peak_.file.number(), "\n", 1) == 1;
    known_peak_ = is_reset ? Bytes() : *peak;
    return peak;
}

std::vector<ProfileSample> UseSampler::sample(Time now) {
    // In this order, a job that grows or shrinks meanwhile has no peak that it did not reach.
    const auto kernel_peak = take_kernel_peak();
    const auto use = need_.read();
    HeldFile::Buffer buffer;
    const auto usage = parse_cgroup_size(usage_.read(buffer));
    if (!use || !usage) return {};
    const auto programs = programs_.sample(most_used(use->stat, *usage), now);
    const Bytes used = used_by(programs, use->stat, *usage);
    const Bytes cache = std::max(*usage - used, use->stat.files.value_or(Bytes()));
    const UseReading reading = {{now, used, std::min(use->stat.shared, used), use->swap, programs}, cache};
    std::vector<ProfileSample> samples;
    if (auto peak = last_ && kernel_peak ? peak_between(*last_, reading, *kernel_peak) : std::nullopt)
        samples.push_back(*std::move(peak));
    samples.push_back(reading.sample);
    last_ = reading;
    return samples;
}

} // namespace oomwhy
