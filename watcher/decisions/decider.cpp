#include "decisions/decider.h"

#include "decisions/job_lookup.h"
#include "model/record.h"
#include "text/notes.h"

namespace oomwhy {
namespace {

// Most scripts end with their kill, and the look-up for the retry then serves the report too.
constexpr Time script_end_delay{150};
constexpr Time longest_call{130'000};
// Before the plugin's deadline: the last report, the last decision on a retry, and the word that all is done.
constexpr Time report_margin{1500};
constexpr Time decision_margin{1000};
constexpr Time release_margin{500};
// A record can still be on its way to accounting, or the next run about to start.
constexpr Time longest_afterlife{300'000};
constexpr Time longest_afterlife_with_retry{600'000};

RawIncident to_raw_incident(const CountedKills& counted, std::time_t time) {
    Kill kill;
    kill.processes = counted.count;
    if (counted.reached != CountedKills::Limit::unknown) {
        const bool is_steps = counted.reached == CountedKills::Limit::of_step;
        kill.verdict = {is_steps ? Cause::step_limit : Cause::job_limit, counted.is_certain};
        kill.limit.size = (is_steps ? counted.step_limit : counted.job_limit).optional();
    }
    StepMemory memory;
    memory.step.limit = counted.step_limit;
    memory.job.limit = counted.job_limit;
    return {kill, memory, time};
}

} // namespace

Decider::Decider(const Step& step, Effects& effects)
    : step_(step), effects_(effects), stage_(step.may_retry() ? Stage::starting : Stage::running) {
    if (step.may_retry()) keeper_.expect_earlier_record({}, longest_run_wait);
}

void Decider::tasks_started(const StepMemory& limits, bool user_has_terminal, Time now) {
    user_has_terminal_ = user_has_terminal;
    incidents_.set_limits_at_start(limits);
    audit_.add_routinely(limits);
    if (stage_ == Stage::starting) return;
    audit_.needs_controller() && !incidents_.allocation().controller ? lookup_.want_by(now) : check_limits();
}

void Decider::script_waits(Time since, Time now) {
    if (ended_) return;
    stage_ = Stage::script_waits;
    if (!step_.may_retry()) keeper_.expect_earlier_record(now, since + longest_start_wait);
}

void Decider::found(const RawIncident& found, Time now) {
    if (!reporter_.add(found, user_has_terminal_, now)) return keeper_.put_off_write(now);
    audit_.add(found.memory);
    keeper_.record_has_changed(now);
    if (lookup_.is_wanted()) return;
    if (!lookups_.take(now)) return reporter_.print_by(now);
    lookup_.want_by(now + (step_.may_retry() ? script_end_delay : turn_of_node(step_)));
}

void Decider::came_near_limit(const NearLimit& level, const Reading<std::vector<std::string>>& receivers) {
    effects_.say(EventKind::near_limit, near_limit_note(step_.where, level, step_.settings.warning.signal, receivers));
    if (receivers && !receivers->empty()) signalled_at_ = level;
}

void Decider::went_idle(Time idle_time) {
    if (incidents_.kills().processes > 0 && !incidents_.lost_task() && !user_has_terminal_)
        effects_.say(EventKind::may_be_hung, idle_note(step_.where, idle_time, step_.may_retry()));
}

void Decider::went_on_without_task(std::uint32_t rank, Time now) {
    incidents_.set_lost_task(rank);
    effects_.say(EventKind::may_be_hung, lost_task_note(step_.where, rank, true, job_has_retries()));
    if (!job_has_retries()) return;
    effects_.note_record(incidents_.record().value());
    keeper_.record_has_changed(now);
}

void Decider::tasks_ended(StepEnd ended, Time now) {
    ended_ = std::move(ended);
    stage_ = Stage::reporting;
    reporter_.print_by(std::min(ended_->at + reporter_.longest_wait(), plugin_deadline() - report_margin));
    if (!step_.is_batch() || step_.settings.retries == 0 || slurmstepd_has_ended_) return;
    ended_->was_warned = signalled_at_.has_value();
    retrier_.script_ended({step_, incidents_, *ended_}, now, plugin_deadline() - decision_margin);
}

void Decider::plugin_counted(const CountedKills& counted, std::time_t time, Time now) {
    if (incidents_.kills().processes == 0) return found(to_raw_incident(counted, time), now);
    incidents_.complete_kill(to_raw_incident(counted, time));
}

void Decider::slurmstepd_ended(Time now) {
    slurmstepd_has_ended_ = true;
    retrier_.slurmstepd_ended(now);
}

void Decider::call_was_answered(const Answer& answer, Time now) {
    call_deadline_.clear();
    last_answer_ = now;
    switch (std::exchange(asker_, std::nullopt).value()) {
    case Asker::retrier: return retrier_.take(answer, now);
    case Asker::keeper: return take_comment(answer, now);
    case Asker::learner: return learner_.take(answer);
    case Asker::lookup: break;
    }
    const auto result = lookup_.take(answer, [this](const JobInfo& job) {
        const auto query = retrier_.limits_query(job);
        return query ? query : limits_for_hints(step_, incidents_, job);
    });
    if (result) take_job(*result, now);
}

void Decider::take_job(const JobLookup::Result& result, Time now) {
    const Reading<JobInfo>& job = result.job;
    if (result.unread_limits)
        effects_.log("oomwhy: the site's limits could not be read: " + result.unread_limits->text());
    const bool is_first_answer = !incidents_.is_empty() && reporter_.timer().is_set() && !reporter_.has_printed();
    incidents_.set_job(job);
    keeper_.job_was_read(job, now);
    check_limits();
    // Of the nodes of a wide step that have found no record, only one will write it.
    if (!step_.is_wide() || !job || !keeper_.needs_job_running(now)) print_reports(job);
    if (job && is_first_answer) refuse_for_batch_step(*job);
    close_if_reported(now);
    retrier_.job_was_read(result, now);
}

void Decider::take_comment(const Answer& answer, Time now) {
    keeper_.take(answer, now);
    const auto* updated = std::get_if<CommentUpdated>(&answer);
    if (step_.is_wide() && !lookup_.is_wanted())
        print_reports(updated != nullptr ? Reading<JobInfo>(updated->job) : Failure());
    if (updated != nullptr &&
        !keeps_record(split_comment(updated->job.comment, step_.where.job), step_.settings.comment))
        refuse_unrecorded_warning();
    if (!step_.may_retry() || stage_ > Stage::script_waits) return;
    if (stage_ == Stage::starting) stage_ = Stage::running;
    const bool is_first_run = updated != nullptr && updated->job.restarts == 0;
    effects_.tell_plugin(is_first_run ? WatcherMessage::first_run : WatcherMessage::later_run);
    if (updated == nullptr) return;
    first_line_ = restart_note(step_, updated->job);
    incidents_.set_job(updated->job);
    check_limits();
}

void Decider::print_reports(const Reading<JobInfo>& job) {
    reporter_.print_waiting(job ? speaker_of(step_, incidents_, *job) : Speaker::unknown);
}

// The batch step would hear nothing of this step's trouble, and so could not say why it does not run again.
void Decider::refuse_for_batch_step(const JobInfo& job) {
    if (!step_.job_with_retries || incidents_.kills().processes == 0 || (step_.is_wide() && step_.node_index != 0))
        return;
    const bool is_other_part = job.kind == JobInfo::Kind::heterogeneous && step_.job_with_retries != step_.where.job;
    const bool has_no_record = !keeps_record(split_comment(job.comment, step_.where.job), step_.settings.comment);
    const bool is_other_node = job.batch_host != step_.where.node;
    if (is_other_part) {
        effects_.say(EventKind::no_retry, refusal_note(step_.where, Refusal::not_plain_batch_job));
    } else if (job_has_retries() && is_other_node && has_no_record && job.has_step_manager) {
        effects_.say(EventKind::no_retry, refusal_note(step_.where, Refusal::kill_is_unknown_to_script));
    }
}

void Decider::refuse_unrecorded_warning() {
    if (failed_after_warning() && !step_.is_batch() && !ended_->batch_step_is_here)
        effects_.say(EventKind::no_retry, refusal_note(step_.where, Refusal::kill_is_unknown_to_script));
}

void Decider::check_limits() {
    for (const auto& [text, mismatch] : audit_.check_waiting(incidents_)) {
        effects_.log(text);
        if (mismatch) effects_.log_event({EventKind::limit_mismatch, text, {}, mismatch});
    }
}

std::optional<Record> Decider::record_besides_incidents() const {
    if (failed_after_warning()) {
        FailureAfterWarning warned;
        warned.limit.size = signalled_at_->limit;
        warned.limit.curve = ended_->curve;
        warned.at_step_limit = signalled_at_->of_step;
        return Record{incidents_.with_advice({warned, *ended_->limits})};
    }
    if (step_.is_batch() && ended_->record_of_other_step) return ended_->record_of_other_step;
    if (!ended_->peak) return std::nullopt;
    return Record{NodePeak{step_.where, *ended_->peak, step_.allocation.job.optional(), ended_->curve, ended_->top}};
}

void Decider::close_if_reported(Time now) {
    if (stage_ != Stage::reporting || reporter_.timer().is_set()) return;
    stage_ = Stage::closing;
    const ClosingLines lines = closing_lines(step_, incidents_, *ended_);
    for (const Event& event : lines.events) effects_.log_event(event);
    effects_.say(lines.text);
    // Only this node can know of the task, and its part of the step ends here.
    const auto lost = step_.node_count > 1 && !incidents_.lost_task()
                          ? lost_task(incidents_.kills(), ended_->wait_statuses)
                          : std::nullopt;
    if (lost && job_has_retries()) incidents_.set_lost_task(*lost);
    if (lost && !step_.is_wide()) effects_.say(lost_task_note(step_.where, *lost, false, job_has_retries()));

    std::optional<Record> other;
    if (ended_->limits) {
        audit_.add_routinely(*ended_->limits);
        if (!lookup_.is_wanted()) check_limits();
        other = record_besides_incidents();
    }
    const auto own = incidents_.is_empty() ? other : incidents_.record();
    if (!step_.is_batch() && own && own->cause()) effects_.note_record(*own);
    if (step_.settings.comment == CommentMode::off) refuse_unrecorded_warning();
    keeper_.step_ended(std::move(other), ended_->batch_step_is_here, now);
}

void Decider::start_call(Time now) {
    if (keeper_may_call() && keeper_.needs_job(now)) lookup_.want_by(now);
    std::optional<Call> call;
    if ((call = lookup_.next_call(now))) {
        asker_ = Asker::lookup;
    } else if ((call = retrier_.next_call(now))) {
        asker_ = Asker::retrier;
    } else if (keeper_may_call() && (call = keeper_.next_call(now))) {
        asker_ = Asker::keeper;
    } else if (learner_may_call() && (call = learner_.next_call(now))) {
        asker_ = Asker::learner;
    }
    if (!call) return;
    call_deadline_.set(now + longest_call);
    effects_.call(*std::move(call));
}

// Nothing while there is no reason to hold the step.
Timer Decider::release_deadline() const {
    if (retrier_.is_under_way()) return Timer(plugin_deadline() - release_margin);
    const Time usual = ended_->at + longest_end_wait - release_margin;
    if (effects_.is_writing_to_user())
        return Timer(std::min(std::max(usual, last_answer_ + report_margin), plugin_deadline() - release_margin));
    const bool is_writing_comment = asker_ == Asker::keeper && keeper_.writes_to_controller();
    return is_writing_comment || keeper_.needs_job_running(usual) ? Timer(usual) : Timer();
}

void Decider::advance(Time now) {
    if (call_deadline_.is_due(now)) {
        effects_.abandon_call();
        call_was_answered(Failure{"oomwhy-call", "it gave no answer", ETIMEDOUT}, now);
    }
    reporter_.print_overdue(now);
    close_if_reported(now);
    retrier_.give_up_if_late(now);
    if (!asker_) start_call(now);
    if (stage_ == Stage::script_waits && !asker_) {
        effects_.say(std::exchange(first_line_, ""));
        if (effects_.is_writing_to_user()) return;
        stage_ = Stage::running;
        effects_.tell_plugin(WatcherMessage::script_may_start);
    }
    if (stage_ != Stage::closing) return;
    if (const Timer deadline = release_deadline(); deadline.is_set() && !deadline.is_due(now)) return;
    stage_ = Stage::after_step;
    effects_.tell_plugin(WatcherMessage::done);
    learner_.step_was_released(now);
}

Timer Decider::timer() const {
    Timer next = earliest({call_deadline_, reporter_.timer(), retrier_.deadline()});
    if (!asker_) next = earliest({next, lookup_.timer(), retrier_.timer()});
    if (!asker_ && keeper_may_call()) next = earliest({next, keeper_.timer()});
    if (!asker_ && learner_may_call()) next = earliest({next, learner_.timer()});
    if (stage_ == Stage::closing) next = earliest({next, release_deadline()});
    if (stage_ == Stage::after_step) next.set_no_later(end_of_life());
    return next;
}

Time Decider::end_of_life() const {
    return ended_->seen_at + (step_.may_retry() ? longest_afterlife_with_retry : longest_afterlife);
}

bool Decider::is_finished(Time now) const {
    if (stage_ != Stage::after_step) return false;
    const bool has_work = asker_ || lookup_.is_wanted() || keeper_.timer().is_set() || !retrier_.is_finished() ||
                          reporter_.timer().is_set() || effects_.is_writing_to_user() || learner_.timer().is_set();
    return (slurmstepd_has_ended_ && !has_work) || now >= end_of_life();
}

} // namespace oomwhy
