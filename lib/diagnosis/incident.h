// What happened, as far as this node can tell without asking the controller.
#pragma once

#include "diagnosis/stall.h"
#include "diagnosis/verdict.h"
#include "evidence/slurm/allocation.h"

#include <ctime>

namespace oomwhy {

struct StepIdentity {
    std::string node;
    std::uint32_t job = 0;
    std::string step; // "0", "batch", "extern" or "interactive".
    std::optional<std::uint32_t> array_job, array_task;
    std::uint32_t uid = 0;
};

struct Victim {
    std::string name;
    std::optional<pid_t> pid;
    std::optional<Bytes> held;
};

struct InUse {
    MemoryStat stat;
    std::optional<Bytes> swap;
    bool after_kill = false; // It then leaves out the victim.
};

struct Incident {
    StepIdentity where;
    std::optional<std::time_t> time;
    Verdict verdict;
    std::optional<Bytes> limit; // The one that was reached.

    std::optional<std::uint64_t> processes; // How many were killed.
    std::optional<Victim> victim;
    std::optional<std::uint32_t> task;
    std::optional<std::string> mark;
    std::optional<Stall> stall;

    std::optional<InUse> in_use;
    std::vector<ProcessGroup> largest;
    std::optional<Bytes> other_steps;

    // For causes outside the job.
    std::optional<Bytes> peak;
    std::optional<bool> within_allocation;
};

// These leave `where`, `time`, `task` and `mark` to the caller.
std::optional<Incident> diagnose_kill(const KillEvidence& evidence, const Allocation& allocation);
Incident diagnose_stall(const Stall& stall, const StepMemory& memory);

// Whether a task that ended with `wait_status` may have failed for want of address space.
bool is_low_ulimit(int wait_status, std::optional<Bytes> address_space, const Reading<Bytes>& allocated);

} // namespace oomwhy
