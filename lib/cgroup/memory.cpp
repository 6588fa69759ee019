#include "cgroup/memory.h"

#include "base/file.h"

#include <dirent.h>

namespace oomwhy {
namespace {

constexpr std::size_t most_cgroups = 8192; // A job that was delegated its cgroup can make any number.

template <typename Parser>
auto read_parsed(const CgroupSource& source, const std::string& cgroup, std::string_view file, Parser parse)
    -> Reading<typename std::invoke_result_t<Parser, std::string_view>::value_type> {
    const auto text = source.read(cgroup, file);
    if (!text) return text.failure();
    if (const auto value = parse(*text)) return *value;
    return Failure{source.path_of(cgroup, file), text->empty() ? "empty" : "not in the expected form"};
}

} // namespace

Reading<std::string> CgroupSource::read(const std::string& cgroup, std::string_view file) const {
    return read_file(path_of(cgroup, file));
}

std::vector<std::string> CgroupSource::children(const std::string& cgroup) const {
    std::vector<std::string> found;
    const std::string parent = cgroup == "/" ? "/" : cgroup + "/";
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path_of(cgroup, "").c_str()), ::closedir);
    while (const dirent* entry = directory && found.size() < most_cgroups ? ::readdir(directory.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (entry->d_type == DT_DIR && name != "." && name != "..") found.push_back(parent + entry->d_name);
    }
    return found;
}

std::vector<std::string> CgroupSource::subtree(const std::string& cgroup) const {
    std::vector<std::string> found = {cgroup};
    for (std::size_t next = 0; next < found.size() && found.size() < most_cgroups; ++next) {
        for (std::string& child : children(found[next])) found.push_back(std::move(child));
    }
    return found;
}

std::string CgroupSource::path_of(const std::string& cgroup, std::string_view file) const {
    std::string path = mount_.directory;
    path.append(cgroup, mount_.root == "/" ? 0 : std::min(mount_.root.size(), cgroup.size()));
    if (path.empty() || path.back() != '/') path += '/';
    return path += file;
}

const MemoryFileNames& memory_files(CgroupVersion version) {
    static constexpr MemoryFileNames v1 = {"memory.limit_in_bytes", "memory.usage_in_bytes",
                                           "memory.max_usage_in_bytes", "memory.oom_control"};
    static constexpr MemoryFileNames v2 = {"memory.max", "memory.current", "memory.peak", "memory.events"};
    return version == CgroupVersion::v1 ? v1 : v2;
}

Reading<Bytes> read_size(const CgroupSource& source, const std::string& cgroup, std::string_view file) {
    return read_parsed(source, cgroup, file, parse_cgroup_size);
}

Reading<std::uint64_t> read_counter(const CgroupSource& source, const std::string& cgroup, std::string_view file,
                                    std::string_view key) {
    return read_parsed(source, cgroup, file, [key](std::string_view text) { return parse_cgroup_counter(text, key); });
}

Reading<Bytes> read_limit(const CgroupSource& source, const std::string& cgroup) {
    return read_size(source, cgroup, memory_files(source.version()).limit);
}

Reading<Bytes> read_throttle(const CgroupSource& source, const std::string& cgroup) {
    return source.version() == CgroupVersion::v1 ? Bytes::unlimited() : read_size(source, cgroup, "memory.high");
}

Reading<Bytes> read_swap_limit(const CgroupSource& source, const std::string& cgroup, const Reading<Bytes>& limit) {
    if (!limit) return limit;
    if (source.version() == CgroupVersion::v2) return read_size(source, cgroup, "memory.swap.max");
    const auto with_swap = read_size(source, cgroup, "memory.memsw.limit_in_bytes");
    return with_swap ? *with_swap - *limit : with_swap;
}

Reading<MemoryStat> read_stat(const CgroupSource& source, const std::string& cgroup) {
    return read_parsed(source, cgroup, "memory.stat", parse_memory_stat);
}

StallCounters read_stall_counters(const CgroupSource& source, const std::string& cgroup) {
    StallCounters counters = {read_parsed(source, cgroup, "memory.pressure", parse_full_pressure).optional()};
    if (counters.waited || source.version() == CgroupVersion::v1) return counters;
    if (const auto ran = read_counter(source, cgroup, "cpu.stat", "user_usec")) counters.ran.emplace(*ran);
    counters.throttled = read_counter(source, cgroup, "memory.events", "high").optional();
    const std::string stat = source.read(cgroup, "memory.stat").optional().value_or("");
    const auto files = parse_cgroup_counter(stat, "workingset_restore_file");
    const auto swapped = parse_cgroup_counter(stat, "workingset_restore_anon");
    if (files && swapped) counters.reread = page_size() * (*files + *swapped);
    return counters;
}

std::vector<std::pair<std::string, Reading<std::uint64_t>>> read_kill_counts(const CgroupSource& source,
                                                                             const std::string& top) {
    std::vector<std::pair<std::string, Reading<std::uint64_t>>> counts;
    for (const std::string& cgroup : counts_descendants(source) ? std::vector{top} : source.subtree(top)) {
        counts.emplace_back(cgroup, read_counter(source, cgroup, memory_files(source.version()).kills, "oom_kill"));
    }
    return counts;
}

Reading<std::uint64_t> count_kills(const CgroupSource& source, const std::string& top) {
    std::uint64_t sum = 0;
    for (const auto& [cgroup, count] : read_kill_counts(source, top)) {
        if (!count && (cgroup == top || count.failure().error != ENOENT)) return count;
        if (count) sum += *count;
    }
    return sum;
}

Reading<std::uint64_t> excess(const Reading<std::uint64_t>& larger, const Reading<std::uint64_t>& smaller) {
    if (!larger) return larger;
    if (!smaller) return smaller;
    return *larger > *smaller ? *larger - *smaller : 0;
}

CgroupMemory read_memory(const CgroupSource& source, const std::string& cgroup) {
    const MemoryFileNames& files = memory_files(source.version());
    CgroupMemory memory;
    memory.limit = read_limit(source, cgroup);
    memory.throttle = read_throttle(source, cgroup);
    memory.swap_limit = read_swap_limit(source, cgroup, memory.limit);
    memory.usage = read_size(source, cgroup, files.usage);
    memory.peak = read_size(source, cgroup, files.peak);
    memory.stat = read_stat(source, cgroup);
    return memory;
}

} // namespace oomwhy
