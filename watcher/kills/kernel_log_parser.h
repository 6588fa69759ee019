// The kernel's report of an OOM kill, read from /dev/kmsg's records in bounded memory.
#pragma once

#include "model/evidence.h"

namespace oomwhy {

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
