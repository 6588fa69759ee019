// What was read on a node, before anything is concluded.
#pragma once

#include "cgroup/memory.h"

#include <sys/types.h>

#include <tuple>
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

// How often a limit was reached with nothing left to reclaim, by whose limit it was.
struct OomCounts {
    Reading<std::uint64_t> nested, step, job, parent;
};

struct StepMemory {
    CgroupMemory step, job;
    Reading<Bytes> other_steps;  // What the processes of the job's other steps hold.
    Reading<Bytes> parent_limit; // The tightest above the job.
};

struct KillEvidence {
    Reading<StepCgroups> cgroups;
    Reading<std::uint64_t> kills; // The part of the rise in the step's counter that this stands for.
    Reading<KernelKill> logged;
    OomCounts ooms;                // Their rise.
    bool ooms_may_be_old = false;  // Some of that rise was seen before this kill.
    bool kills_whole_step = false; // memory.oom.group, which counts one process twice.
    StepMemory memory;             // Read after the kill.
};

struct NodeMemory {
    Bytes total, processes, shared, kernel;
};

struct FullTmpfs {
    std::string directory;
    Bytes size;

    auto fields() { return std::tie(directory, size); }
};

struct ProcessSize {
    Bytes address_space;
    Bytes anonymous; // Resident, and neither a file's nor shared.
    Bytes writable;  // The private part of the address space that can be written: not what is only reserved.
};

struct ProcessStatus {
    pid_t pid = 0, parent = 0;
    std::string name;
    bool is_stopped = false;
    std::uint64_t caught_signals = 0, blocked_signals = 0;

    bool catches(int signal) const { return (caught_signals >> static_cast<unsigned>(signal - 1) & 1U) != 0; }
    bool blocks(int signal) const { return (blocked_signals >> static_cast<unsigned>(signal - 1) & 1U) != 0; }
};

} // namespace oomwhy
