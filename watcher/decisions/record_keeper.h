#pragma once

#include "decisions/effects.h"
#include "decisions/incidents.h"

namespace oomwhy {

// Brings the job's record up to date: in the controller's comment, or in accounting once the run has ended there.
class RecordKeeper {
public:
    RecordKeeper(const Step& step, Effects& effects, const StepIncidents& incidents)
        : step_(step), effects_(effects), incidents_(incidents) {}

    // The comment may have an earlier run's record. It goes before the script starts, at `latest`, or else at its end.
    void expect_earlier_record(Time now, Time latest);
    void record_has_changed(Time now);
    // After any kill, since the script may react to it.
    void put_off_write(Time now);
    // `other` is a record besides the incidents': another step's, a warning's or a peak's.
    void step_ended(std::optional<Record> other, bool batch_step_is_here, Time now);
    // Any answer about the job. It may show that nothing needs to be written.
    void job_was_read(const Reading<JobInfo>& job, Time now);
    // A requeue writes the record itself, and one that failed may have left `retry=` there.
    void requeue_ended(bool needs_look, Time now);

    Timer timer() const { return earliest({due_, second_look_}); }
    // The controller passes its comment on to accounting only until the job ends.
    bool writes_to_controller() const { return target_ == Target::controller; }
    bool needs_job_running(Time until) const { return writes_to_controller() && due_.is_due(until); }
    // Its advice would lack the controller's figures.
    bool needs_job(Time now) const { return due_.is_due(now) && !incidents_.is_empty() && !job_; }
    RecordUpdate update() const;

    std::optional<Call> next_call(Time now);
    void take(const Answer& answer, Time now);

private:
    enum class Target { controller, accounting };

    bool keeps_comment() const { return step_.settings.comment != CommentMode::off; }
    bool has_record() const { return other_ || !incidents_.is_empty(); }
    // In a wide step, the node that wrote the record.
    bool looks_after_record() const { return !incidents_.is_empty() && (!step_.is_wide() || written_at_); }
    void take_update(const CommentUpdated& updated, Time now);
    void take_failure(const Failure& failure, Time now);
    void turn_to_accounting(Time now);

    const Step& step_;
    Effects& effects_;
    const StepIncidents& incidents_;
    std::optional<JobInfo> job_; // The last that was read.
    std::optional<std::uint32_t> run_;
    std::optional<Record> other_;
    std::optional<Time> drops_earlier_until_; // While there may be an earlier run's record.

    Target target_ = Target::controller;
    Timer due_, second_look_;
    std::optional<Time> unwritten_since_, written_at_, ended_at_;
    TokenBucket writes_{3, Time(600'000)}; // While the step runs.
    int failures_ = 0;                     // In a row, since the step ended.
};

} // namespace oomwhy
