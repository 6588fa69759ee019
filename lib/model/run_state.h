#pragma once

#include "base/names.h"

namespace oomwhy {

// Of one run of a job, as sacct and squeue name it.
// clang-format off
enum class RunState {
    pending, running, suspended, configuring, completing, stopped, signaling, stage_out, resizing, expediting,
    requeue_hold, requeue_fed, resv_del_hold, special_exit, power_up_node,
    // From here on it has ended.
    completed, failed, out_of_memory, timeout, cancelled, deadline, boot_fail, revoked, node_fail, preempted, requeued,
    unknown,
};
constexpr Names<RunState, 27> run_state_names = {{
    "PENDING", "RUNNING", "SUSPENDED", "CONFIGURING", "COMPLETING", "STOPPED", "SIGNALING", "STAGE_OUT", "RESIZING",
    "EXPEDITING", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT", "POWER_UP_NODE",
    "COMPLETED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "CANCELLED", "DEADLINE", "BOOT_FAIL", "REVOKED", "NODE_FAIL",
    "PREEMPTED", "REQUEUED", "UNKNOWN"}};
// clang-format on

constexpr bool has_ended(RunState state) {
    return state >= RunState::completed;
}

} // namespace oomwhy
