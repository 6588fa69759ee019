// A kill, a stall or another failure for lack of memory, and what follows from it.
#pragma once

#include "base/step_identity.h"
#include "model/allocation.h"
#include "model/code.h"
#include "model/curve.h"
#include "model/evidence.h"

#include <ctime>
#include <variant>

namespace oomwhy {

struct Verdict {
    Cause cause = Cause::undetermined;
    bool certain = true; // Otherwise the report says "probably".
    // For `undetermined`.
    std::vector<Cause> ruled_out = {};
    std::vector<Failure> obstacles = {};
};

// What a history shows of the way to the limit.
struct Trend {
    enum class Shape { steady, jump };

    std::optional<Shape> shape;
    std::vector<Bytes> drawing; // Equal spans of time, the last of them the end.
    std::chrono::seconds duration{};
    Bytes growth_per_minute;          // For `steady`.
    Bytes level;                      // For `jump`: where it stayed,
    std::chrono::seconds jump_time{}; // and the longest that the rise can have taken.
};
constexpr Names<Trend::Shape, 2> shape_names = {{"steady", "jump"}};

struct InUse {
    MemoryStat stat;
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
    std::optional<Curve> curve = {};
    std::optional<Bytes> swap = {}; // At the kill. Unlike the statistics, it never lags.
};

struct Victim {
    std::string name;
    std::optional<pid_t> pid;
    std::optional<Bytes> held;
    std::optional<Bytes> address_space = {};
    std::optional<Bytes> still_to_touch = {}; // Of an allocation that it was filling.
    bool reserves_heap = false;               // It keeps address space for a heap larger than the limit.
    bool grew_alone = false;                  // While the step's other processes stayed level.
    std::string program = {};                 // "python3 train.py". Set only in what its owner alone is shown.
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

enum class AuditResult { as_allocated, set_by_site, not_enforced, mismatch, not_checked };
constexpr Names<AuditResult, 5> audit_names = {{"ok", "site", "unenforced", "mismatch", "unchecked"}};

struct Audit {
    AuditResult result = AuditResult::not_checked;
    std::optional<Bytes> limit;
    std::optional<Bytes> allocated;      // On this node. Zero is all of it.
    bool memory_is_allocated = true;     // False at a site that does not count it as a resource.
    std::string reason;                  // The site's setting, or why it was not checked.
    std::optional<Bytes> limit_at_start; // If it has changed since.
    std::optional<Bytes> alloc_tres;
    std::uint32_t node_count = 0;
};

struct SwapAudit {
    Bytes allowed;
    std::optional<double> site_percent; // AllowedSwapSpace, if swap is constrained.
    bool excessive = false;             // More than that setting gives.
    bool known_fault = false;           // The excess is that of Slurm before 23.02.6 on cgroup v2.
};

enum class Basis { allocation, workers, growth, guess };
constexpr Names<Basis, 4> basis_names = {{"allocation", "workers", "growth", "guess"}};

// The most that the job can ask for with one option.
struct Ceiling {
    Bytes size;
    std::optional<RequestLimit::Source> source;
};
constexpr Names<RequestLimit::Source, 6> ceiling_names = {
    {"MaxMemPerNode", "MaxMemPerCPU", "node", "qos", "association", "job"}};

enum class Hint {
    none,
    more_memory,
    fewer_processes,
    files_in_memory,
    slow_writes,
    other_steps,
    nested_limit,
    tell_administrators,
    resubmit,
    ask_for_what_it_uses,
    memory_binding,
    forgotten_unit,
    kernel_memory,
    node_too_small,
    shared_block,
    limit_was_lowered,
};
constexpr Names<Hint, 16> hint_names = {{"none", "more", "fewer", "files", "writes", "steps", "nested", "admin",
                                         "resubmit", "request", "binding", "unit", "kernel", "node", "shared",
                                         "lowered"}};

// With memory for each CPU, a step gets that of the CPUs that it uses. Both counts are for this node.
struct CpuShare {
    std::uint32_t of_step = 0;
    std::uint32_t of_job = 0;
};

struct Advice {
    Audit job;
    std::optional<Audit> step; // If it was the step's own limit.
    std::optional<SwapAudit> swap;
    Hint hint = Hint::none;

    std::optional<MemoryRequest::Per> option; // The one to raise.
    bool option_is_assumed = false;           // Only the controller knows that of a job which srun made.
    std::optional<Bytes> next_size;
    std::optional<Basis> basis;
    std::optional<Ceiling> ceiling; // If the estimate was above it.
    bool has_whole_node = false;
    bool replaces_per_cpu = false;             // The job has --mem-per-cpu, and is to give --mem instead.
    std::optional<Bytes> max_per_cpu;          // MaxMemPerCPU, if Slurm will add CPUs to grant the next size.
    std::optional<std::chrono::seconds> lasts; // From the job's start, if steady growth would fill the next size too.
    std::optional<Bytes> need_at_time_limit;   // Where that growth leads, on this node.

    std::optional<Bytes> size_without_unit; // For `forgotten_unit`.
    bool request_is_default = false;
    bool is_script = false;
    bool is_exclusive = false;
    std::optional<std::uint32_t> too_few_cpus; // How many the job has, if that is far fewer than its workers.
    std::optional<CpuShare> cpu_share;         // If that is why the step has less than the job.
    std::string own_buffer;                    // The program, if it picked the size of a large buffer itself.

    std::optional<MemoryRequest> next_request() const {
        return option && next_size ? std::optional(MemoryRequest{*option, *next_size}) : std::nullopt;
    }
};

// A finding with all that is known of its step. The text, the comment and the event log are each made from this.
struct Incident {
    StepIdentity where;
    Finding finding;
    Advice advice = {};

    const Kill* kill() const { return std::get_if<Kill>(&finding); }
    // The request that it advises, if that is the job's and not a step's.
    std::optional<MemoryRequest> job_request() const {
        return is_at_step_limit(finding) ? std::nullopt : advice.next_request();
    }
};

} // namespace oomwhy
