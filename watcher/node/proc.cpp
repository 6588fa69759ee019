#include "node/proc.h"

#include "base/file.h"
#include "base/text.h"
#include "cgroup/layout.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <map>

namespace oomwhy {

std::optional<ProcessSize> parse_statm(std::string_view text, Bytes page_size) {
    enum Column { size, resident, shared, code, unused, data, column_count };
    std::array<Bytes, column_count> columns;
    for (Bytes& column : columns) {
        const auto pages = parse_integer(take_word(text));
        if (!pages) return std::nullopt;
        column = page_size * *pages;
    }
    if (columns[size] == Bytes()) return std::nullopt; // A zombie.
    return ProcessSize{columns[size], columns[resident] - columns[shared], columns[data]};
}

std::optional<ProcessSize> read_process_size(pid_t pid) {
    const auto text = read_file("/proc/" + std::to_string(pid) + "/statm");
    return text ? parse_statm(*text, page_size()) : std::nullopt;
}

std::string read_process_name(pid_t pid) {
    const std::string line = read_file("/proc/" + std::to_string(pid) + "/comm").optional().value_or("");
    return line.substr(0, line.rfind('\n'));
}

std::vector<pid_t> read_pids(const CgroupSource& source, const std::string& cgroup) {
    std::vector<pid_t> pids;
    const std::string text = source.read(cgroup, "cgroup.procs").optional().value_or("");
    for (std::string_view rest = text; const auto pid = parse_integer<pid_t>(take_word(rest));) pids.push_back(*pid);
    return pids;
}

std::optional<ProcessStatus> parse_status(std::string_view text) {
    ProcessStatus status;
    while (!text.empty()) {
        std::string_view value = take_until(text, '\n');
        const std::string_view key = take_until(value, '\t');
        if (key == "Name:") status.name = value;
        if (key == "State:") status.is_stopped = starts_with(value, "T");
        if (key == "Pid:") status.pid = parse_integer<pid_t>(value).value_or(0);
        if (key == "PPid:") status.parent = parse_integer<pid_t>(value).value_or(0);
        if (key == "SigBlk:") std::from_chars(value.data(), value.data() + value.size(), status.blocked_signals, 16);
        if (key == "SigCgt:") std::from_chars(value.data(), value.data() + value.size(), status.caught_signals, 16);
    }
    return status.pid != 0 ? std::optional(status) : std::nullopt;
}

std::optional<ProcessStatus> read_process_status(pid_t pid) {
    return parse_status(read_file("/proc/" + std::to_string(pid) + "/status").optional().value_or(""));
}

std::optional<std::uint64_t> parse_cpu_ticks(std::string_view text) {
    constexpr int fields_before = 11;
    text.remove_prefix(text.rfind(')') + 1);
    for (int skipped = 0; skipped < fields_before; ++skipped) take_word(text);
    std::uint64_t sum = 0;
    for (int field = 0; field < 4; ++field) {
        const auto ticks = parse_integer(take_word(text));
        if (!ticks) return std::nullopt;
        sum += *ticks;
    }
    return sum;
}

std::optional<std::chrono::milliseconds> read_cpu_time(const CgroupSource& source, const std::string& cgroup) {
    constexpr std::size_t most_processes = 1024;
    std::size_t count = 0;
    std::uint64_t ticks = 0;
    for (const std::string& part : source.subtree(cgroup)) {
        for (const pid_t pid : read_pids(source, part)) {
            if (++count > most_processes) return std::nullopt;
            ticks += parse_cpu_ticks(read_file("/proc/" + std::to_string(pid) + "/stat").optional().value_or(""))
                         .value_or(0);
        }
    }
    return std::chrono::milliseconds(ticks * 1000 / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK)));
}

NodeSize read_node_size() {
    struct sysinfo node {};
    if (::sysinfo(&node) != 0) return {};
    return {Bytes(node.totalram) * node.mem_unit, Bytes(node.totalswap) * node.mem_unit};
}

std::optional<NodeMemory> parse_meminfo(std::string_view text) {
    std::map<std::string_view, Bytes> sizes;
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        const std::string_view key = take_until(line, ':');
        if (const auto count = parse_integer(take_word(line))) sizes[key] = Bytes::kib(*count);
    }
    for (const char* key : {"MemTotal", "AnonPages", "Shmem", "SUnreclaim", "KernelStack", "PageTables"}) {
        if (sizes.count(key) == 0) return std::nullopt;
    }
    return NodeMemory{sizes["MemTotal"], sizes["AnonPages"], sizes["Shmem"],
                      sizes["SUnreclaim"] + sizes["KernelStack"] + sizes["PageTables"] + sizes["Hugetlb"]};
}

std::optional<NodeMemory> read_node_memory() {
    const auto text = read_file("/proc/meminfo");
    return text ? parse_meminfo(*text) : std::nullopt;
}

std::optional<FullTmpfs> find_full_tmpfs(std::string_view mountinfo, const Descriptor& root, uid_t user) {
    while (!mountinfo.empty()) {
        const MountLine mount = parse_mount_line(take_until(mountinfo, '\n'));
        if (mount.type != "tmpfs") continue;
        const std::string directory(mount.directory);
        struct statvfs space {};
        struct stat top {};
        const Descriptor opened(
            ::openat(root.number(), ('.' + directory).c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (::fstatvfs(opened.number(), &space) != 0 || ::fstat(opened.number(), &top) != 0) continue;
        const bool is_writable =
            (space.f_flag & ST_RDONLY) == 0 && (top.st_uid == user || (top.st_mode & S_IWOTH) != 0);
        if (is_writable && space.f_blocks > 0 && space.f_bavail == 0) {
            return FullTmpfs{directory, Bytes(space.f_frsize) * space.f_blocks};
        }
    }
    return std::nullopt;
}

} // namespace oomwhy
