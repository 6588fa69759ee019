// Single lines of the kernel log. A process name is any 15 bytes, so numbers are taken from the right.
#pragma once

#include "kills/kernel_log_parser.h"

namespace oomwhy {

struct KernelRecord {
    std::uint64_t sequence;
    std::uint64_t microseconds;
    bool from_kernel; // Root can write to the log too, but not with facility 0.
    bool continues;   // A fragment of an earlier line.
    std::string_view text;
};

// "6,1020,88123400,-;text\n"
std::optional<KernelRecord> parse_kernel_record(std::string_view record);

// "Out of memory: Kill process 1063 (hog) score 999 or sacrifice child"
// Before Linux 5.1 this says what ran out, and the next line only "Killed process ...".
std::optional<Shortage> parse_chosen_line(std::string_view line);

// "Memory cgroup out of memory: Killed process 1063 (hog) total-vm:20972kB, anon-rss:17488kB, file-rss:976kB, ..."
std::optional<KernelKill> parse_killed_line(std::string_view line);

// "oom-kill:constraint=CONSTRAINT_MEMCG,...,oom_memcg=/a,task_memcg=/a/b,task=hog,pid=1063,uid=1000"
// Adds it to `kill` if it is about that process.
bool apply_summary_line(std::string_view line, KernelKill& kill);

// "Task in /a/b killed as a result of limit of /a", which begins a cgroup's report before Linux 5.0.
// It names no process, so the caller has to know that `kill` is of the same report.
bool apply_old_summary_line(std::string_view line, KernelKill& kill);

// "CPU: 1 UID: 1000 PID: 966 Comm: parent Not tainted 6.12.48 #1"
std::optional<pid_t> parse_running_thread(std::string_view line);

// The size after `label` in "memory: usage 102400kB, limit 102400kB, failcnt 227"
std::optional<Bytes> kilobytes_after(std::string_view line, std::string_view label);

// Turns "\x0a" back into a newline.
std::string unescape_kernel_text(std::string_view text);

} // namespace oomwhy
