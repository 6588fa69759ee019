// All that the watcher decides. It reads no clock and no file: it is told of events and of the time, which is counted
// from the step's start, and it acts through Effects.
#pragma once

#include "decisions/array_learner.h"
#include "decisions/limit_audit.h"
#include "decisions/reporter.h"
#include "decisions/retrier.h"
#include "decisions/step_end.h"

namespace oomwhy {

class Decider {
public:
    Decider(const Step& step, Effects& effects);
    Decider(const Decider&) = delete;
    Decider& operator=(const Decider&) = delete;

    void tasks_started(const StepMemory& limits, bool user_has_terminal, Time now);
    // In a later run, since `since`.
    void script_waits(Time since, Time now);
    void found(const RawIncident& found, Time now);
    // `receivers` names those that got the warning's signal.
    void came_near_limit(const NearLimit& level, const Reading<std::vector<std::string>>& receivers);
    void went_idle(Time idle_time);
    void went_on_without_task(std::uint32_t rank, Time now);
    void tasks_ended(StepEnd ended, Time now);
    void plugin_counted(const CountedKills& counted, std::time_t time, Time now);
    void slurmstepd_ended(Time now);
    void output_was_read(const Reading<bool>& shows_signal, Time now) { retrier_.output_was_read(shows_signal, now); }
    void call_was_answered(const Answer& answer, Time now);

    // Does what is due. It follows each event, and `timer`.
    void advance(Time now);
    Timer timer() const;
    bool knows_tasks_ended() const { return ended_.has_value(); }
    // The plugin no longer waits, and the step's files and cgroups are going.
    bool has_released_step() const { return stage_ == Stage::after_step; }
    bool is_finished(Time now) const;
    const StepIncidents& incidents() const { return incidents_; }

private:
    enum class Stage { starting, script_waits, running, reporting, closing, after_step };
    enum class Asker { lookup, retrier, keeper, learner };

    void take_job(const JobLookup::Result& result, Time now);
    void take_comment(const Answer& answer, Time now);
    void print_reports(const Reading<JobInfo>& job);
    void check_limits();
    void close_if_reported(Time now);
    std::optional<Record> record_besides_incidents() const;
    void refuse_for_batch_step(const JobInfo& job);
    void refuse_unrecorded_warning();
    bool failed_after_warning() const {
        return signalled_at_ && ended_ && ended_->has_failed_task() && job_has_retries();
    }
    // A requeue writes the record itself, and a look-up can change what it says.
    bool keeper_may_call() const { return !retrier_.is_under_way() && !lookup_.is_wanted(); }
    // Accounting can be slow, so nothing else may be waiting.
    bool learner_may_call() const { return keeper_may_call() && !keeper_.timer().is_set(); }
    void start_call(Time now);
    bool job_has_retries() const { return step_.may_retry() || step_.job_with_retries == step_.where.job; }
    Time plugin_deadline() const { return ended_->at + step_.end_wait(ended_->has_failed_task()); }
    Timer release_deadline() const;
    Time end_of_life() const;

    const Step& step_;
    Effects& effects_;
    StepIncidents incidents_{step_};
    LimitAudit audit_{step_};
    Reporter reporter_{step_, effects_, incidents_};
    JobLookup lookup_{step_};
    RecordKeeper keeper_{step_, effects_, incidents_};
    Retrier retrier_{step_, effects_, lookup_, keeper_};
    ArrayLearner learner_{step_, effects_};

    Stage stage_;
    bool user_has_terminal_ = false, slurmstepd_has_ended_ = false;
    std::string first_line_; // Of a later run.
    std::optional<NearLimit> signalled_at_;
    std::optional<StepEnd> ended_;
    TokenBucket lookups_{3, Time(600'000)}; // For kills, while the step runs.
    std::optional<Asker> asker_;            // Of the call that is under way.
    Timer call_deadline_;
    Time last_answer_{};
};

} // namespace oomwhy
