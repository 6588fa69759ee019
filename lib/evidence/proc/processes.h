// The sizes of a step's processes. Only files are read that never wait for a process: no smaps, cmdline or environ.
#pragma once

#include "base/bytes.h"
#include "cgroup/source.h"

#include <sys/types.h>

#include <chrono>

namespace oomwhy {

struct ProcessSize {
    Bytes address_space;
    Bytes anonymous; // Resident, and neither a file's nor shared.
    Bytes writable;  // The private part of the address space that can be written: not what is only reserved.
};

// /proc/PID/statm, in pages: "5243 4616 244 1 0 4701 0\n"
std::optional<ProcessSize> parse_statm(std::string_view text, Bytes page_size);
// Nothing if the process has gone.
std::optional<ProcessSize> read_process_size(pid_t pid);
std::vector<pid_t> read_pids(const CgroupSource& source, const std::string& cgroup);

struct ProcessStatus {
    pid_t pid = 0, parent = 0;
    std::string name;
    bool is_stopped = false;
    std::uint64_t caught_signals = 0, blocked_signals = 0;

    bool catches(int signal) const { return (caught_signals >> static_cast<unsigned>(signal - 1) & 1U) != 0; }
    bool blocks(int signal) const { return (blocked_signals >> static_cast<unsigned>(signal - 1) & 1U) != 0; }
};

// /proc/PID/status: "Name:\tbash\nState:\tS (sleeping)\nPid:\t7\nPPid:\t1\nSigCgt:\t0000000000010200\n"
std::optional<ProcessStatus> parse_status(std::string_view text);
std::optional<ProcessStatus> read_process_status(pid_t pid);

// /proc/PID/stat: "412 (a b) S 1 412 412 0 -1 4194560 90 0 0 0 7 3 0 0 ...". With that of the children it has waited
// for.
std::optional<std::uint64_t> parse_cpu_ticks(std::string_view text);
// Of the processes in a cgroup and below it. Nothing if they are too many to read.
std::optional<std::chrono::milliseconds> read_cpu_time(const CgroupSource& source, const std::string& cgroup);

} // namespace oomwhy
