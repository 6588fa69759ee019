#include "calls/sequences.h"

namespace oomwhy {
namespace {

template <typename Value> Answer to_answer(const Reading<Value>& reading) {
    return reading ? Answer(*reading) : Answer(reading.failure());
}

Answer to_answer(const CallFailure& failure) {
    return failure ? Answer(*failure) : Answer(Done());
}

// Slurm has no atomic update of a comment, so nothing may wait between reading and writing it.
Reading<JobInfo> load_job_for(SlurmRequests& slurm, Urgency urgency, int later_requests) {
    if (auto failure = slurm.reserve(urgency, 1 + later_requests)) return *std::move(failure);
    return slurm.load_job();
}

Answer run(SlurmRequests& slurm, const LoadJob& call) {
    return to_answer(load_job_for(slurm, call.urgency, 0));
}

Answer run(SlurmRequests& slurm, const LoadLimits& call) {
    return to_answer(slurm.load_limits(call));
}

Answer run(SlurmRequests& slurm, const UpdateComment& call) {
    const Reading<JobInfo> job = load_job_for(slurm, call.urgency, 1);
    if (!job) return job.failure();
    const CommentChange change = comment_change(call.record, *job, slurm.now());
    if (!change.text) return CommentUpdated{*job, false, change.too_full};
    const CallFailure failure =
        has_ended(job->state) ? Failure{"slurmctld", "the job has ended", ESRCH} : slurm.set_comment(*change.text);
    return CommentUpdated{*job, !failure, change.too_full, failure};
}

Answer run(SlurmRequests& slurm, const UpdateAccountedComment& call) {
    const RecordUpdate& update = call.record;
    if (auto failure = slurm.reserve(Urgency::record, 3)) return *std::move(failure);
    const Reading<std::string> comment = slurm.load_accounted_comment(call.job, update.step_start);
    if (!comment) return comment.failure();
    const auto record = merged_record(update, *comment, update.run.value_or(0));
    const auto text = change_record(*comment, update.job_id, record, update.mode).text;
    return to_answer(text ? slurm.set_accounted_comment(*text) : std::nullopt);
}

Answer run(SlurmRequests& slurm, const LoadAccountedRuns& call) {
    if (auto failure = slurm.reserve(Urgency::retry, 1)) return *std::move(failure);
    return to_answer(slurm.load_runs(call.job));
}

std::optional<std::string> comment_for_retry(const Requeue& call, const JobInfo& job) {
    std::optional<Record> record = merged_record(call.record, job.comment, job.restarts);
    if (record && (!record->cause() || record->run != job.restarts)) record.reset();
    if (const auto& request = call.plan.request ? call.plan.request : job.request; request && record)
        record->retry = request->size;
    return change_record(job.comment, call.record.job_id, record, call.record.mode).text;
}

Requeued refusal_after_change(const JobInfo& job, const JobInfo& before) {
    return {job.restarts != before.restarts ? Refusal::requeued_by_others : Refusal::not_running, std::nullopt};
}

// The job is never held, so that it runs again or ends wherever this stops.
Requeued requeue_job(SlurmRequests& slurm, const Requeue& call) {
    constexpr int most_tries = 4;
    const Reading<JobInfo> job = load_job_for(slurm, Urgency::retry, 3);
    if (!job) return {Refusal::controller_failed, job.failure(), job.failure().error == ETIMEDOUT};
    if (job->state != call.job.state || job->restarts != call.job.restarts) return refusal_after_change(*job, call.job);

    // Accounting keeps the comment as it is at the requeue. A job that has timed out takes none until then.
    const bool is_running = job->state == RunState::running;
    const auto comment = comment_for_retry(call, *job);
    const bool is_checked = is_running && (call.plan.request || comment);
    if (auto failure = is_checked ? slurm.change(*job, {call.plan.request, {}}, comment) : std::nullopt) {
        if (failure->error == ETIMEDOUT) return {Refusal::controller_failed, failure, true};
        if (failure->error == ESRCH) return {Refusal::not_running, std::nullopt};
        if (failure->error != EBUSY && call.plan.request) return {Refusal::site_refused_size, failure};
    }
    if (slurm.now() > call.latest) return {Refusal::controller_failed, Failure{"slurmctld", "no answer in time"}};
    const CallFailure refused = slurm.requeue(*job);
    if (refused && refused->error != ETIMEDOUT) return {Refusal::controller_failed, refused};

    // Also after a requeue that was not answered: with its old size the job would only be killed again.
    const bool changes = call.plan.request || !call.plan.node_to_avoid.empty();
    CallFailure failure;
    for (int tries = 0; changes && tries < most_tries && (tries == 0 || (failure && failure->error == ETIMEDOUT));
         ++tries)
        failure = slurm.change(*job, call.plan, is_running ? std::nullopt : comment);
    if (changes && !failure) return {};
    const Reading<JobInfo> after = slurm.load_job();
    if (after && after->restarts == job->restarts)
        return {refused ? Refusal::controller_failed : Refusal::not_running, refused};
    return {std::nullopt, failure, refused && !after};
}

Answer run(SlurmRequests& slurm, const Requeue& call) {
    Requeued outcome = requeue_job(slurm, call);
    outcome.delay = slurm.requeue_delay();
    return outcome;
}

Answer run(SlurmRequests& slurm, const CancelStuckJob& call) {
    const Reading<JobInfo> job = load_job_for(slurm, Urgency::retry, 2);
    if (!job) return job.failure();
    if (!waits_alike(*job, call.job)) return Failure{"slurmctld", "the job no longer waits for that", EBUSY};
    std::optional<Record> record = split_comment(job->comment, call.record.job_id).record;
    if (record) record->stuck = job->reason;
    if (const auto text = change_record(job->comment, call.record.job_id, record, call.record.mode).text)
        slurm.set_comment(*text);
    return to_answer(slurm.cancel(*job));
}

Answer run(SlurmRequests& slurm, const SizeWaitingTasks& call) {
    if (auto failure = slurm.reserve(Urgency::record, 1)) return *std::move(failure);
    const auto ended = slurm.load_ended_tasks(call.array_job, call.owner);
    if (!ended) return ended.failure();
    const SizePlan plan = decode_size_plan(call.plan);
    const auto shown = size_shown_by_tasks(*ended, plan, call.shares);
    if (!shown) return WaitingTasksSized();
    // Back to back, since 26.05 would lower the limit of a last task that has started in between.
    if (auto failure = slurm.reserve(Urgency::record, 2)) return *std::move(failure);
    const Reading<JobInfo> tasks = slurm.load_waiting_tasks(call.array_job);
    if (!tasks && tasks.failure().error != ESRCH) return tasks.failure();
    if (!tasks || tasks->uid != call.owner || !tasks->request || !is_worth_an_update(*shown, *tasks->request, plan))
        return WaitingTasksSized();
    if (auto failure = slurm.size_waiting_tasks(call.array_job, *tasks, *shown)) return *std::move(failure);
    return WaitingTasksSized{shown};
}

} // namespace

Answer answer_call(SlurmRequests& slurm, const Call& call) {
    return std::visit([&](const auto& one) { return run(slurm, one); }, call);
}

} // namespace oomwhy
