#pragma once

#include "decisions/effects.h"
#include "decisions/job_lookup.h"
#include "decisions/record_keeper.h"
#include "decisions/retry_decision.h"

namespace oomwhy {

// At the batch step's end: has the job requeued if that is decided, says what came of it, and makes sure that the
// larger request does not wait for ever.
class Retrier {
public:
    Retrier(const Step& step, Effects& effects, JobLookup& lookup, RecordKeeper& keeper)
        : step_(step), effects_(effects), lookup_(lookup), keeper_(keeper) {}

    // No requeue is begun after `latest`.
    void script_ended(RetryDecision run, Time now, Time latest);
    std::optional<LoadLimits> limits_query(const JobInfo& job) const;
    void job_was_read(const JobLookup::Result& result, Time now);
    void output_was_read(const Reading<bool>& shows_signal, Time now);
    void slurmstepd_ended(Time now);
    void give_up_if_late(Time now);

    // The step has to last until this is false.
    bool is_under_way() const { return stage_ > Stage::idle && stage_ <= Stage::requeueing; }
    bool is_finished() const { return stage_ == Stage::idle; }
    Timer deadline() const { return is_deciding() ? Timer(latest_) : Timer(); }
    Timer timer() const { return next_ ? due_ : Timer(); }

    std::optional<Call> next_call(Time now);
    void take(const Answer& answer, Time now);

private:
    enum class Stage { idle, reading_job, reading_runs, reading_output, requeueing, awaiting_run, cancelling };

    bool is_deciding() const { return is_under_way() && stage_ != Stage::requeueing; }
    void ask(Stage stage, Call call, Time due);
    void start_over(Time now);
    void decide(std::optional<bool> output_shows_signal, Time now);
    void refuse(Refusal refusal, const CallFailure& problem = {});
    void take_requeue(const Requeued& outcome, Time now);
    void take_waiting_job(const Reading<JobInfo>& job, Time now);
    void look_again(Time now, Time pause);
    void clear_spool(Time now);

    const Step& step_;
    Effects& effects_;
    JobLookup& lookup_;
    RecordKeeper& keeper_;
    Stage stage_ = Stage::idle;
    std::optional<Call> next_;
    Timer due_;

    std::optional<RetryDecision> run_;
    Time earliest_{}, latest_{};
    JobInfo job_;
    std::vector<AccountedRun> runs_;
    RetryPlan plan_;
    int looks_left_ = 0;
    std::optional<JobInfo> stuck_; // As it was at the first look that said so.
    std::optional<Time> next_run_at_;
    bool slurmstepd_has_ended_ = false;
};

} // namespace oomwhy
