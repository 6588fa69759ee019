// The kernel's report of an OOM kill, read from /dev/kmsg's records in bounded memory.
#pragma once

#include "cgroup/files.h"

#include <sys/types.h>

#include <vector>

namespace oomwhy {

struct ProcessGroup {
    std::string name;
    std::uint64_t count = 0;
    Bytes total;
    Bytes largest;
    Bytes second_largest = {};
    Bytes address_space = {}; // Of all of them.
};

// The cgroup whose limit was reached, just before the kill.
struct KernelSnapshot {
    Bytes usage;
    Bytes limit;
    std::optional<Bytes> swap;
    std::optional<MemoryStat> stat;
    std::vector<ProcessGroup> groups; // By name, largest first.
    std::optional<Bytes> v1_kernel = {};
    // Whether it was a process's first thread that asked for the page. Managed runtimes allocate in others.
    bool main_thread_allocated = false;
};

// What ran out. `node_or_numa` and `unknown` are all that a kill with no summary line tells.
enum class Shortage { cgroup, node, numa, node_or_numa, unknown };

struct KernelKill {
    pid_t pid = 0;
    std::string name;
    std::optional<Bytes> held; // Without mapped files, which the kernel could have taken back.
    std::optional<Bytes> address_space, mapped_files;
    std::optional<Bytes> shared; // The part of `held` that is shared memory.
    Shortage shortage = Shortage::unknown;
    std::string victim_cgroup; // This and the next are empty if the summary line was missing.
    std::string limit_cgroup;
    std::optional<KernelSnapshot> snapshot;
    std::string group_cgroup; // Set if it died because another did (memory.oom.group).
    bool repeat = false;      // A group's first victim, logged and counted once more.
};

class KernelLogParser {
public:
    explicit KernelLogParser(Bytes page_size);

    // "3,1021,88123456,-;Out of memory: Killed process 1063 (hog) total-vm:20972kB, anon-rss:17488kB, ...\n"
    std::optional<KernelKill> add_record(std::string_view record);
    // After lost records, what was gathered may belong to another kill.
    void discard_report();
    // Whether a kill has been announced whose last line is still to come.
    bool awaits_victim() const { return !summary_line_.empty() || !old_summary_line_.empty(); }

private:
    struct Columns {
        std::size_t count = 0;
        std::optional<std::size_t> address_space, resident, mapped_files, score_adjustment;
    };
    struct Group {
        std::string cgroup;
        pid_t first_victim;
        std::uint64_t microseconds;
    };

    void add_snapshot_line(std::string_view line);
    void add_table_header(std::string_view header);
    void add_table_row(std::string_view pid, std::string_view row);
    void complete(KernelKill& kill, std::uint64_t microseconds);

    Bytes page_size_;
    std::optional<std::uint64_t> last_sequence_;
    std::optional<KernelSnapshot> snapshot_;
    MemoryStatParser stat_;
    std::optional<Columns> columns_;
    std::string summary_line_;
    std::string old_summary_line_;
    std::optional<Shortage> chosen_for_;
    std::optional<Group> group_;
    pid_t last_victim_ = 0;
    std::optional<pid_t> allocating_thread_;
};

} // namespace oomwhy
