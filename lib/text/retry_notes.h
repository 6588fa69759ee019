// What the owner of a job is told of its retries, a line each. None has a word on which workflow tools retry.
#pragma once

#include "model/comment.h"
#include "policy/retry.h"

namespace oomwhy {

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
