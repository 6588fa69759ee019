// Parsers for the contents of cgroup files. None of them allocates.
#pragma once

#include "base/bytes.h"

#include <array>
#include <chrono>

namespace oomwhy {

// "104857600\n" or "max\n"
std::optional<Bytes> parse_cgroup_size(std::string_view text);
// "oom 1\noom_kill 1\n"
std::optional<std::uint64_t> parse_cgroup_counter(std::string_view text, std::string_view key);
// "full avg10=0.00 avg60=0.00 avg300=0.00 total=1234\n"
std::optional<std::chrono::microseconds> parse_full_pressure(std::string_view text);

struct MemoryStat {
    Bytes anonymous;
    Bytes shared;                     // tmpfs and shared memory.
    std::optional<Bytes> unwritten;   // File pages that are dirty, or being written.
    std::optional<Bytes> cache;       // File pages that the kernel can take back, written or not.
    std::optional<Bytes> total;       // Of every kind, from Linux 5.18.
    std::optional<Bytes> files = {};  // All file pages, locked ones too, without `shared`.
    std::optional<Bytes> kernel = {}; // Sockets, pipes, page tables, inodes.
    Bytes reclaimable_kernel = {};
    Bytes swap_cached = {};
    Bytes mapped = {}; // Of `files` and `shared`, what is in some process's address space.

    // Whether `shared` is mostly blocks that processes are using, and not files that were left in memory.
    bool shared_is_mapped() const { return mapped - files.value_or(Bytes()) > shared / 2; }
    // False if the figures fall short of the usage. That is exact, while they can be 2 s old.
    bool accounts_for(Bytes usage) const;
    // What is left of `usage` once the kernel has taken back all file cache.
    std::optional<Bytes> less_cache(Bytes usage) const;
    // What the processes need in order to run: no file cache, and none of the kernel's own caches.
    Bytes needed() const { return anonymous + shared + (kernel.value_or(Bytes()) - reclaimable_kernel); }
};

// memory.stat, line by line, as the kernel log has it. Totals include the cgroups below.
class MemoryStatParser {
public:
    // "anon 20434944" (v2) or "total_rss 20434944" (v1)
    void add_line(std::string_view line);
    // " cache:4KB rss:20KB ... unevictable:0KB": before Linux 5.3 each cgroup has a line, to be added up.
    void add_one_cgroup(std::string_view figures);
    std::optional<MemoryStat> result() const;

private:
    // v1 has those up to `v1_field_count`.
    enum Field {
        anonymous,
        shared,
        dirty,
        writeback,
        inactive_file,
        active_file,
        file,
        swap_cached,
        mapped,
        kernel,
        sockets,
        kernel_stack,
        page_tables,
        per_cpu,
        reclaimable_slab,
        other_slab,
        huge_pages,
        field_count,
        v1_field_count = kernel
    };
    using Fields = std::array<std::optional<Bytes>, field_count>;
    Fields v1_;
    Fields v2_;
    bool lacks_a_cgroup_ = false;
};

std::optional<MemoryStat> parse_memory_stat(std::string_view text);

} // namespace oomwhy
