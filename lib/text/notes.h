// Messages of one line. Those that are not about a kill in this run avoid the words on which workflow tools retry.
#pragma once

#include "model/comment.h"
#include "policy/advice.h"
#include "policy/peak.h"
#include "policy/retry.h"

namespace oomwhy {

std::string further_kill_note(const Kill& kill, const StepIdentity& where);
// `exact` is false if some kills could not be counted.
std::string total_note(const StepIdentity& where, std::uint64_t processes, bool exact);
std::string incomplete_note(const StepIdentity& where, std::optional<std::uint32_t> task);
// For when the controller tells of a ceiling after the report has gone out.
std::string corrected_hint_note(const Incident& incident);

// For a kill that had no report of its own, and calls for more than those that had.
std::string cure_for_all_note(const Incident& incident);
std::string idle_note(const StepIdentity& where, std::chrono::milliseconds idle_time, bool will_be_retried);
// `is_sure` is false where the step's other tasks are on other nodes, and may have ended too.
std::string lost_task_note(const StepIdentity& where, std::uint32_t task, bool is_sure, bool will_be_retried);

// `receivers` names those that got the signal, if there is one.
std::string near_limit_note(const StepIdentity& where, const NearLimit& level, int signal,
                            const Reading<std::vector<std::string>>& receivers);
std::string usage_note(const StepIdentity& where, const StepUsage& usage, std::optional<MemoryRequest> next_request);

// For slurmd's log. Nothing if the limit is in order.
std::optional<std::string> audit_note(const StepIdentity& where, bool of_step, const Audit& audit);
std::string swap_note(const StepIdentity& where, const SwapAudit& swap);

// At the end of the run that was hit. `problem` is why the requeued job could not be changed.
std::string requeue_note(const StepIdentity& where, const RetryPlan& plan, const std::optional<Failure>& problem);
std::string refusal_note(const StepIdentity& where, Refusal refusal, const std::optional<Failure>& problem = {});
// When slurmctld was asked to requeue the job, and did not say whether it had.
std::string unanswered_requeue_note(const StepIdentity& where);
// When the requeued job waits for a limit that its larger request may never pass.
std::string stuck_note(const StepIdentity& where, const JobInfo& job, bool was_cancelled);
// At the start of the next run. `record` is the earlier run's, and `job` is as it is now.
std::string retried_note(const StepIdentity& where, const Record& record, const JobInfo& job);
// The same where the comment keeps no record, so that any requeue may be the reason.
std::string unrecorded_retry_note(const StepIdentity& where, const JobInfo& job);

} // namespace oomwhy
