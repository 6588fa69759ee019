// A cgroup's limits and usage, under the names that its version gives them.
#pragma once

#include "cgroup/files.h"
#include "cgroup/layout.h"

#include <memory>

namespace oomwhy {

// Reads a cgroup's parameter from a plain directory. The plugin swaps `read` for libcgroup's.
class CgroupSource {
public:
    CgroupSource(CgroupVersion version, CgroupMount mount) : version_(version), mount_(std::move(mount)) {}
    virtual ~CgroupSource() = default;

    virtual Reading<std::string> read(const std::string& cgroup, std::string_view file) const;

    // These two stop at some thousands. The second has `cgroup` itself too.
    std::vector<std::string> children(const std::string& cgroup) const;
    std::vector<std::string> subtree(const std::string& cgroup) const;
    std::string path_of(const std::string& cgroup, std::string_view file) const;
    CgroupVersion version() const { return version_; }
    const CgroupMount& mount() const { return mount_; }

private:
    CgroupVersion version_;
    CgroupMount mount_;
};

struct MemoryFileNames {
    std::string_view limit, usage, peak, kills;
};
const MemoryFileNames& memory_files(CgroupVersion version);

Reading<Bytes> read_size(const CgroupSource& source, const std::string& cgroup, std::string_view file);
Reading<std::uint64_t> read_counter(const CgroupSource& source, const std::string& cgroup, std::string_view file,
                                    std::string_view key);
Reading<Bytes> read_limit(const CgroupSource& source, const std::string& cgroup);
// Where v2 starts to throttle; unlimited on v1.
Reading<Bytes> read_throttle(const CgroupSource& source, const std::string& cgroup);
// The swap that may be used on top of `limit`.
Reading<Bytes> read_swap_limit(const CgroupSource& source, const std::string& cgroup, const Reading<Bytes>& limit);
Reading<MemoryStat> read_stat(const CgroupSource& source, const std::string& cgroup);

// Running totals that show whether a cgroup gets anywhere. Only v2 has them.
struct StallCounters {
    std::optional<std::chrono::microseconds> waited; // With nothing able to run, for lack of memory. Needs psi=1.
    // The rest are read only where that is missing.
    std::optional<std::chrono::microseconds> ran = {}; // Outside the kernel.
    std::optional<std::uint64_t> throttled = {};
    std::optional<Bytes> reread = {}; // Pages that were in active use, were taken away, and came back.
};
StallCounters read_stall_counters(const CgroupSource& source, const std::string& cgroup);

struct CgroupMemory {
    Reading<Bytes> limit, throttle, swap_limit, usage, peak;
    Reading<MemoryStat> stat;
};
CgroupMemory read_memory(const CgroupSource& source, const std::string& cgroup);

// The kills in `top` and below it, as the counters that add up to them, by cgroup.
std::vector<std::pair<std::string, Reading<std::uint64_t>>> read_kill_counts(const CgroupSource& source,
                                                                             const std::string& top);
// Their sum. A cgroup below `top` may go while it is read.
Reading<std::uint64_t> count_kills(const CgroupSource& source, const std::string& top);

// By how much one count is above another.
Reading<std::uint64_t> excess(const Reading<std::uint64_t>& larger, const Reading<std::uint64_t>& smaller);

// Whether the kill counter of a cgroup includes those below it.
inline bool counts_descendants(const CgroupSource& source) {
    return source.version() == CgroupVersion::v2 && !source.mount().local_events;
}

} // namespace oomwhy
