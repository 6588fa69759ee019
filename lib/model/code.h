// The codes that end a message, and that scripts depend on.
#pragma once

#include "base/names.h"

namespace oomwhy {

// Why a job was short of memory, as its record has it.
enum class Cause {
    job_limit,
    step_limit,
    nested_limit,
    parent_limit,
    node_memory,
    numa_memory,
    undetermined,
    stalled,
    near_limit,
};

// clang-format off
enum class Code {
    // The causes, in their order.
    job_limit, step_limit, nested_limit, parent_limit, node_memory, numa_memory, undetermined, stalled, near_limit,
    // Failures that only a job's output shows.
    over_memory_kill, step_too_big, java_heap, runtime_heap, gpu_memory, tmpfs_full, low_memlock, low_ulimit,
    thread_limit, alloc_failed, app_limit, oom_killed, sigkill, inherited_request, steps_wait,
    // The plugin's notes.
    retried, not_retried, stuck, may_be_hung, limit_mismatch,
};
constexpr Names<Code, 29> codes = {{
    "job-limit", "step-limit", "nested-limit", "parent-limit", "node-memory", "numa-memory", "undetermined", "stalled",
    "near-limit",
    "over-memory-kill", "step-too-big", "java-heap", "runtime-heap", "gpu-memory", "tmpfs-full", "low-memlock",
    "low-ulimit", "thread-limit", "alloc-failed", "app-limit", "oom-killed", "sigkill", "inherited-request", "steps-wait",
    "retried", "not-retried", "stuck", "may-be-hung", "limit-mismatch"}};
// clang-format on

constexpr Code code_of(Cause cause) {
    return static_cast<Code>(cause);
}
constexpr std::optional<Cause> cause_of(std::optional<Code> code) {
    return code && *code <= Code::near_limit ? std::optional(static_cast<Cause>(*code)) : std::nullopt;
}
constexpr std::string_view name_of(Cause cause) {
    return codes.of(code_of(cause));
}
constexpr bool is_cause_of_kill(Cause cause) {
    return cause != Cause::stalled && cause != Cause::near_limit;
}

} // namespace oomwhy
