// What follows from a finding once the allocation is known.
#pragma once

#include "base/step_identity.h"
#include "diagnosis/audit.h"
#include "diagnosis/ceiling.h"
#include "diagnosis/next_size.h"
#include "diagnosis/own_buffer.h"

namespace oomwhy {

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
    const OwnBuffer* own_buffer = nullptr;
};

struct StepLimits {
    Reading<Bytes> job, step;
};

// A finding with all that is known of its step. The text, the comment and the event log are each made from this.
struct Explanation {
    StepIdentity where;
    Finding finding;
    Advice advice = {};
};

// `memory` was read after the finding. `age` is how long the job had run by then.
Advice advise(const Finding& finding, const StepMemory& memory, const StepLimits& at_start,
              const Allocation& allocation, std::chrono::seconds age = {});

} // namespace oomwhy
