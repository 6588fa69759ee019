#include "decisions/retrier.h"

#include "text/notes.h"

namespace oomwhy {
namespace {

// Slurm gives a reason once its scheduler has come to the job, which by default it does each minute.
constexpr Time first_look_delay{10'000};
constexpr Time look_interval{60'000};
constexpr int most_looks = 5;
constexpr Time pause_after_silence{2000};

} // namespace

void Retrier::script_ended(RetryDecision run, Time now, Time latest) {
    const auto delay = run_.emplace(std::move(run)).delay_of_retry();
    // Even a plain refusal waits for the controller, since the job may run again by another's doing.
    if (!delay && !run_->plain_refusal()) return;
    stage_ = Stage::reading_job;
    earliest_ = now + delay.value_or(Time());
    latest_ = latest;
    lookup_.want_by(earliest_);
}

std::optional<LoadLimits> Retrier::limits_query(const JobInfo& job) const {
    return stage_ == Stage::reading_job && !run_->plain_refusal() ? run_->limits_for_retry(job) : std::nullopt;
}

void Retrier::job_was_read(const JobLookup::Result& result, Time now) {
    if (stage_ != Stage::reading_job) return;
    if (result.begun < earliest_) return lookup_.want_by(earliest_);
    if (result.job) job_ = *result.job;
    if (const auto refusal = run_->plain_refusal()) return refuse(*refusal);
    if (!result.job && run_->had_kill_here() && result.job.failure().error == ETIMEDOUT) return start_over(now);
    if (!result.job && run_->had_kill_here()) return refuse(Refusal::controller_failed, result.job.failure());
    if (!result.job) return static_cast<void>(stage_ = Stage::idle);
    if (run_->needs_accounted_runs(job_)) return ask(Stage::reading_runs, LoadAccountedRuns{job_}, now);
    decide(std::nullopt, now);
}

void Retrier::start_over(Time now) {
    stage_ = Stage::reading_job;
    earliest_ = now + pause_after_silence;
    lookup_.want_by(earliest_);
}

void Retrier::output_was_read(const Reading<bool>& shows_signal, Time now) {
    if (stage_ == Stage::reading_output) shows_signal ? decide(*shows_signal, now) : refuse(Refusal::output_is_unread);
}

// The output is read only if all else calls for a retry.
void Retrier::decide(std::optional<bool> output_shows_signal, Time now) {
    stage_ = Stage::idle;
    if (run_->kills(job_, runs_).empty()) return;
    const auto decision = run_->decide(job_, runs_, output_shows_signal.value_or(false));
    if (const auto* refusal = std::get_if<Refusal>(&decision)) return refuse(*refusal);
    plan_ = std::get<RetryPlan>(decision);
    if (output_shows_signal)
        return ask(Stage::requeueing, Requeue{job_, plan_, keeper_.update(), step_.clock_at_start + latest_}, now);
    stage_ = Stage::reading_output;
    effects_.read_output();
}

void Retrier::give_up_if_late(Time now) {
    if (!deadline().is_due(now)) return;
    next_.reset();
    if (const auto refusal = run_->plain_refusal()) return refuse(*refusal);
    if (stage_ == Stage::reading_output) return refuse(Refusal::output_is_unread);
    if (run_->had_kill_here()) return refuse(Refusal::controller_failed, Failure{"slurmctld", "no answer in time"});
    stage_ = Stage::idle;
}

void Retrier::refuse(Refusal refusal, const CallFailure& problem) {
    stage_ = Stage::idle;
    const bool may_run_again = job_.state == RunState::pending || job_.is_preempted;
    effects_.say(EventKind::no_retry, may_run_again ? refusal_note(step_.where, Refusal::requeued_by_others)
                                                    : refusal_note(step_.where, refusal, problem));
}

void Retrier::ask(Stage stage, Call call, Time due) {
    stage_ = stage;
    next_ = std::move(call);
    due_.set(due);
}

std::optional<Call> Retrier::next_call(Time now) {
    return due_.is_due(now) ? std::exchange(next_, std::nullopt) : std::nullopt;
}

void Retrier::take(const Answer& answer, Time now) {
    if (stage_ == Stage::reading_runs) {
        const auto runs = reading_of<std::vector<AccountedRun>>(answer);
        if (runs) runs_ = *runs;
        if (!runs) effects_.log("oomwhy: every requeue counts as a retry, since " + runs.failure().text());
        decide(std::nullopt, now);
    } else if (stage_ == Stage::requeueing) {
        const auto outcome = reading_of<Requeued>(answer);
        take_requeue(outcome ? *outcome : Requeued{{}, outcome.failure(), true}, now);
    } else if (stage_ == Stage::awaiting_run) {
        take_waiting_job(reading_of<JobInfo>(answer), now);
    } else if (stage_ == Stage::cancelling) {
        stage_ = Stage::idle;
        const auto done = reading_of<Done>(answer);
        if (done || done.failure().error != EBUSY)
            effects_.say(EventKind::stuck, stuck_note(step_.where, *stuck_, static_cast<bool>(done)));
    }
}

void Retrier::take_requeue(const Requeued& outcome, Time now) {
    stage_ = Stage::idle;
    keeper_.requeue_ended(outcome.refusal || outcome.is_unanswered || job_.state != RunState::running, now);
    if (outcome.refusal && outcome.is_unanswered) return start_over(now);
    if (outcome.refusal) return refuse(*outcome.refusal, outcome.failure);

    const bool is_changed = !outcome.failure && !outcome.is_unanswered;
    const std::string note = outcome.is_unanswered ? unanswered_requeue_note(step_.where)
                                                   : requeue_note(step_.where, plan_, outcome.failure);
    effects_.say(note);
    effects_.log_event({EventKind::retry, note, {}, {}, {}, is_changed ? plan_.request : std::nullopt});
    next_run_at_ = *due_.due() + outcome.delay;
    clear_spool(now);
    if (!plan_.request) return;
    effects_.raise_swap_limits(plan_.request->on_node(*job_.request, run_->share()), run_->share());
    looks_left_ = most_looks;
    if (is_changed && !plan_.is_sure_to_start) look_again(now, outcome.delay + first_look_delay);
}

void Retrier::slurmstepd_ended(Time now) {
    slurmstepd_has_ended_ = true;
    clear_spool(now);
}

// Once the next run can start, the script there may be its own.
void Retrier::clear_spool(Time now) {
    if (slurmstepd_has_ended_ && now < next_run_at_) effects_.remove_spooled_script();
}

void Retrier::look_again(Time now, Time pause) {
    if (looks_left_-- > 0) ask(Stage::awaiting_run, LoadJob{}, now + pause);
}

// Without the retry it would have ended too, and the jobs that wait for it would have been told.
void Retrier::take_waiting_job(const Reading<JobInfo>& job, Time now) {
    stage_ = Stage::idle;
    if (!job) return job.failure().error == ETIMEDOUT ? look_again(now, look_interval) : void();
    if (job->state != RunState::pending || job->restarts != job_.restarts + 1) return;
    const Wait wait = judge_wait(*job);
    if (wait == Wait::ordinary) return;
    if (wait == Wait::may_never_end) return effects_.say(EventKind::stuck, stuck_note(step_.where, *job, false));
    if (stuck_ && waits_alike(*job, *stuck_))
        return ask(Stage::cancelling, CancelStuckJob{*job, keeper_.update()}, now);
    stuck_ = wait == Wait::never_ends ? job.optional() : std::nullopt;
    look_again(now, look_interval);
}

} // namespace oomwhy
