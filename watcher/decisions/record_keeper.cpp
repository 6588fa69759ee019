#include "decisions/record_keeper.h"

#include "policy/merge.h"

namespace oomwhy {
namespace {

// A script that sets its comment when a command fails has done so by then. A storm does not put the record off for
// ever.
constexpr Time reaction_time{5000};
constexpr Time longest_write_delay{30'000};
// Of two nodes that update at once the later stands, so a node whose job keeps peaks looks again after this long.
constexpr Time check_delay{300};
// A requeue between reading and writing keeps the record from accounting, and ends the step within this time.
constexpr Time longest_requeue{60'000};
constexpr Time first_pause{500};
constexpr int most_doublings = 6;
constexpr std::size_t longest_record = 4096;

} // namespace

void RecordKeeper::expect_earlier_record(Time now, Time latest) {
    if (!keeps_comment() && !step_.may_retry()) return;
    drops_earlier_until_ = latest;
    due_.set(now);
}

void RecordKeeper::record_has_changed(Time now) {
    if (!keeps_comment()) return;
    unwritten_since_ = unwritten_since_.value_or(now);
    put_off_write(now);
}

void RecordKeeper::put_off_write(Time now) {
    if (!unwritten_since_) return;
    // The other nodes of a wide step wait to see a record.
    const Time quiet = step_.is_wide() ? now : std::min(now + reaction_time, *unwritten_since_ + longest_write_delay);
    due_.set(ended_at_ ? now : std::max(quiet, writes_.next(now)));
}

void RecordKeeper::step_ended(std::optional<Record> other, bool batch_step_is_here, Time now) {
    ended_at_ = now;
    other_ = std::move(other);
    if (!keeps_comment()) return;
    // The user's own update may have replaced what was written.
    if (other_ || unwritten_since_ || drops_earlier_until_ || looks_after_record())
        due_.set(now + (other_ && incidents_.is_empty() ? turn_of_node(step_) : Time()));
    // And the script reacts only now, where no other watcher knows of this record.
    const bool may_have_script = !job_ || job_->kind != JobInfo::Kind::interactive;
    if (!incidents_.is_empty() && !batch_step_is_here && may_have_script) second_look_.set(now + reaction_time);
}

void RecordKeeper::job_was_read(const Reading<JobInfo>& job, Time now) {
    if (!job) return needs_job(now) ? take_failure(job.failure(), now) : void();
    job_ = *job;
    if (!run_) run_ = run_of_step(step_.start_time, *job);
    if (job->kind == JobInfo::Kind::interactive) second_look_.clear();
    if (job->state != RunState::running || target_ != Target::controller || !due_.is_due(now)) return;
    const CommentChange change = comment_change(update(), *job, step_.clock_at_start + now);
    if (change.text || change.too_full) return;
    due_.clear();
    unwritten_since_.reset();
}

void RecordKeeper::requeue_ended(bool needs_look, Time now) {
    (needs_look && keeps_comment()) ? due_.set(now) : due_.clear();
}

RecordUpdate RecordKeeper::update() const {
    RecordUpdate update = {step_.where.job, step_.settings.comment, step_.start_time, step_.is_batch(), run_};
    std::optional<Record> own = incidents_.record();
    if (other_) own = merge_records(own, *other_);
    if (own) own->size_keys = step_.plan.keys;
    if (own) update.own = encode_record(*own, longest_record);
    if (drops_earlier_until_)
        update.drops_earlier_until = ended_at_ ? Time::max() : step_.clock_at_start + *drops_earlier_until_;
    return update;
}

std::optional<Call> RecordKeeper::next_call(Time now) {
    if (second_look_.take_if_due(now) && looks_after_record()) due_.set_no_later(now);
    if (!due_.take_if_due(now)) return std::nullopt;
    if (target_ == Target::accounting) return UpdateAccountedComment{job_.value(), update()};
    if (std::exchange(unwritten_since_, std::nullopt) && !ended_at_) writes_.spend(now);
    return UpdateComment{step_.urgency_of(Urgency::record), update()};
}

void RecordKeeper::take(const Answer& answer, Time now) {
    if (const auto* failure = std::get_if<Failure>(&answer)) return take_failure(*failure, now);
    if (const auto* updated = std::get_if<CommentUpdated>(&answer)) take_update(*updated, now);
}

void RecordKeeper::take_update(const CommentUpdated& updated, Time now) {
    const JobInfo& job = job_.emplace(updated.job);
    if (!run_) run_ = run_of_step(step_.start_time, job);
    const auto found = split_comment(job.comment, step_.where.job).record;
    if (updated.is_written || !found || found->run >= run_) drops_earlier_until_.reset();
    if (!has_record()) return updated.failure ? take_failure(*updated.failure, now) : void();

    if (updated.is_too_full) effects_.log("oomwhy: the job's comment was not updated: the user's own text fills it");
    if (run_ && job.restarts > *run_) {
        const bool is_accounted = (found && found->run == run_ && found->retry) ||
                                  (written_at_ && !updated.is_written && now > *written_at_ + longest_requeue);
        return is_accounted ? void() : turn_to_accounting(now);
    }
    if (updated.failure) return take_failure(*updated.failure, now);
    failures_ = 0;
    if (!updated.is_written) return;
    written_at_ = now;
    if (step_.settings.comment == CommentMode::always && job.node_count > 1) due_.set_no_later(now + check_delay);
}

void RecordKeeper::turn_to_accounting(Time now) {
    target_ = Target::accounting;
    failures_ = 0;
    second_look_.clear();
    due_.set(now);
}

void RecordKeeper::take_failure(const Failure& failure, Time now) {
    const bool is_owed = keeps_comment() && has_record();
    if (failure.error == ESRCH && target_ == Target::controller && job_ && is_owed) return turn_to_accounting(now);
    const bool tries_again = failure.error == ETIMEDOUT && ended_at_ && keeps_comment();
    // Accounting is always a moment behind the controller.
    const int expected_failures = target_ == Target::accounting ? 4 : 0;
    if (is_owed && (!tries_again || failures_ == expected_failures))
        effects_.log("oomwhy: the job's comment was not updated: " + failure.text());
    if (is_owed) unwritten_since_ = unwritten_since_.value_or(now);
    tries_again ? due_.set(now + first_pause * (1 << std::min(failures_++, most_doublings))) : due_.clear();
}

} // namespace oomwhy
