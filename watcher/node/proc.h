// Processes, and the node in totals that tell nothing of any one user.
// Only files are read that never wait for a process: no smaps, cmdline or environ.
#pragma once

#include "base/file.h"
#include "decisions/step.h"

namespace oomwhy {

// /proc/PID/statm, in pages: "5243 4616 244 1 0 4701 0\n"
std::optional<ProcessSize> parse_statm(std::string_view text, Bytes page_size);
// Nothing if the process has gone.
std::optional<ProcessSize> read_process_size(pid_t pid);
// The kernel's, of up to 15 bytes. Empty if the process has gone.
std::string read_process_name(pid_t pid);
std::vector<pid_t> read_pids(const CgroupSource& source, const std::string& cgroup);

// /proc/PID/status: "Name:\tbash\nState:\tS (sleeping)\nPid:\t7\nPPid:\t1\nSigCgt:\t0000000000010200\n"
std::optional<ProcessStatus> parse_status(std::string_view text);
std::optional<ProcessStatus> read_process_status(pid_t pid);

// /proc/PID/stat: "412 (a b) S 1 412 412 0 -1 4194560 90 0 0 0 7 3 0 0 ...". With that of the children it has waited
// for.
std::optional<std::uint64_t> parse_cpu_ticks(std::string_view text);
// Of the processes in a cgroup and below it. Nothing if they are too many to read.
std::optional<std::chrono::milliseconds> read_cpu_time(const CgroupSource& source, const std::string& cgroup);

// /proc/meminfo: "MemTotal:        2014484 kB\n..."
std::optional<NodeMemory> parse_meminfo(std::string_view text);
std::optional<NodeMemory> read_node_memory();

NodeSize read_node_size();

// A tmpfs with no space left, to whose top directory the user may write. `root` is where the mounts begin.
std::optional<FullTmpfs> find_full_tmpfs(std::string_view mountinfo, const Descriptor& root, uid_t user);

} // namespace oomwhy
