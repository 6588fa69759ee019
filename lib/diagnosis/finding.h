// What happened, as far as this node can tell without asking the controller.
#pragma once

#include "diagnosis/history.h"
#include "diagnosis/process_growth.h"
#include "diagnosis/verdict.h"
#include "evidence/proc/node.h"
#include "evidence/slurm/allocation.h"

#include <ctime>
#include <variant>

namespace oomwhy {

struct InUse {
    MemoryStat stat;
    std::optional<Bytes> swap;
    bool after_kill = false;         // It then leaves out the victim.
    std::optional<Bytes> usage = {}; // What the parts should add up to.
};

// The limit that was reached, and what filled it.
struct FullLimit {
    std::optional<Bytes> size;
    std::optional<InUse> in_use;
    std::vector<ProcessGroup> largest;
    std::optional<Bytes> other_steps;
    std::optional<Trend> trend;
};

struct Victim {
    std::string name;
    std::optional<pid_t> pid;
    std::optional<Bytes> held;
    std::optional<Bytes> address_space = {};
    std::optional<Bytes> still_to_touch = {}; // Of an allocation that it was filling.
    bool reserves_heap = false;               // It keeps address space for a heap larger than the limit.
    bool grew_alone = false;                  // While the step's other processes stayed level.
};

struct Kill {
    Verdict verdict;
    FullLimit limit;
    std::optional<std::time_t> time;
    std::optional<std::uint64_t> processes; // How many were killed.
    std::optional<Victim> victim;
    std::optional<std::uint32_t> task;
    std::optional<std::string> mark;
    std::optional<Failure> unread_log; // Why the kernel log could not be read, and so names no victim.

    // For causes outside the job.
    std::optional<Bytes> peak;
    std::optional<bool> within_allocation;
    std::optional<NodeMemory> rest_of_node; // After the kill, and without this job.
};

// A step that is not killed, and gets nowhere: it is throttled at its limit, or thrashes there.
struct Stall {
    // The last two serve where the kernel does not measure pressure.
    enum class Sign { pressure, throttling, rereading };

    FullLimit limit;
    bool at_step_limit = false;
    std::chrono::seconds duration{};
    int percent = 0; // Of that time: waiting under pressure, and otherwise running.
    Sign sign = Sign::pressure;
};

// A limit of each process that is below the step's allocation, in a step that failed.
struct LowUlimit {
    enum class Source { address_space, data, vsize_factor };
    Source source = Source::address_space;
    Bytes limit;
    Bytes allocated = {};
};

// A step that failed after it had been sent its warning's signal.
struct FailureAfterWarning {
    FullLimit limit;
    bool at_step_limit = false;
};

using Finding = std::variant<Kill, Stall, LowUlimit, FullTmpfs, FailureAfterWarning>;

// These two give nothing for a failure that no limit of a cgroup caused.
std::optional<Cause> cause_of(const Finding& finding);
const FullLimit* full_limit_of(const Finding& finding);
bool is_at_step_limit(const Finding& finding);

// What was sampled while the step ran.
struct Samples {
    History::Time now{};
    const History* history = nullptr;
    const ProcessGrowth* victim = nullptr;
    std::optional<NodeMemory> node = {};
    bool victim_grew_alone = false;
};

// Leaves `time`, `task` and `mark` to the caller.
std::optional<Kill> diagnose_kill(const KillEvidence& evidence, const Allocation& allocation,
                                  const Samples& samples = {});

// Whether a task that ended with `wait_status` may have failed for want of address space.
bool failed_by_itself(int wait_status);
// Whether it, or the last command of its script, ended with SIGBUS.
bool had_bus_error(int wait_status);
// The lowest of `limits`, if that is below `allocated`.
std::optional<LowUlimit> find_low_ulimit(const std::vector<LowUlimit>& limits, const Reading<Bytes>& allocated);

} // namespace oomwhy
