// Whether a job whose script has failed runs again, and with what.
#pragma once

#include "model/size_plan.h"
#include "policy/advice.h"

namespace oomwhy {

struct RetryPlan {
    std::optional<MemoryRequest> request; // If it changes.
    std::string node_to_avoid;            // Empty if there is none, or no other can serve.
    bool adds_cpus = false;               // It is above MaxMemPerCPU.
    bool is_sure_to_start = false;

    auto fields() { return std::tie(request, node_to_avoid, adds_cpus, is_sure_to_start); }
};

enum class Refusal {
    site_forbids,
    no_retries_left,
    not_requeueable,
    not_plain_batch_job,
    not_running,
    cause_is_uncertain,
    memory_cannot_help,
    at_ceiling,
    ceiling_unknown,
    no_other_node,
    controller_failed,
    site_refused_size,
    was_stopped,
    script_succeeded,
    requeued_by_others,
    output_is_unread,
    kill_is_unknown_to_script,
};

// What the watcher knows of a run, and the controller does not.
struct RetryConditions {
    std::uint32_t allowed = 0;        // The retries that both the owner and the site allow.
    Bytes share = {};                 // The job's allocation on this node.
    std::uint32_t other_requeues = 0; // Those that accounting shows not to have been retries.
    bool was_stopped = false;         // By someone's signal.
    bool was_idle = false;            // Since a kill, or a step has gone on without the task that it lost.
    SizeKeys size_keys = {};
    bool has_succeeded = false; // Its script.
};

// A kill's own. A failure after a warning counts as a kill at the limit that it came near.
Verdict verdict_for_retry(const Incident& incident);
// `incident` may come from the comment, which is the user's text.
std::variant<RetryPlan, Refusal> decide_retry(const Incident& incident, const JobInfo& job, const RetryConditions& run);

// One row of a job in accounting.
struct AccountedRun {
    std::optional<Bytes> memory;
    bool has_retry_key = false;
    bool has_killed_step = false;
};
// `runs` has the oldest first, and `job` is in its latest. A run that accounting lacks counts as a retry.
std::uint32_t count_other_requeues(const std::vector<AccountedRun>& runs, const JobInfo& job);

// Whether a script ended by a signal that someone sent. `expected` is a signal of the kernel's or of a warning.
bool ended_by_outside_signal(int wait_status, int expected);
// Whether slurmstepd has noted a signal to end the job in this output, at `since` ("2026-12-26T10:41:07") or later.
bool output_shows_signal(std::string_view output, std::uint32_t job, std::string_view since);

// What Slurm's reason says of a requeued job that has not started. A job has one reason for all of its partitions and
// QOS, which any of them may have given.
enum class Wait { too_early_to_tell, ordinary, may_never_end, never_ends };
Wait judge_wait(const JobInfo& job);
// Whether two looks at a requeued job show the same wait for the same request.
bool waits_alike(const JobInfo& job, const JobInfo& before);

} // namespace oomwhy
