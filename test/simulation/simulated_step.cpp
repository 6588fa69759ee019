#include "simulated_step.h"

#include "base/text.h"

#include <csignal>

namespace oomwhy::test {
namespace {

using namespace std::chrono_literals;
using End = Scenario::End;

constexpr Bytes limit = Bytes::mib(100);

Step step_of(const Scenario& scenario) {
    Step step;
    step.where = {"n1", 7, scenario.is_batch ? "batch" : "0", {}, {}, 1000};
    step.task_count = 1;
    step.settings.retries = scenario.asks_for_retries ? 2 : 0;
    if (!scenario.keeps_comment) step.settings.comment = CommentMode::off;
    step.allocation.release = {24, 11};
    step.allocation.job = step.allocation.step = limit;
    if (!scenario.is_lowered) return step;
    step.size_plan = "layout=4c1n requested=mem:200M learners=5 least=0M";
    step.plan = decode_size_plan(step.size_plan);
    step.allocation.request = {MemoryRequest::Per::node, limit};
    step.where.array_job = 3;
    step.where.array_task = scenario.is_learner ? 5 : 6;
    return step;
}

StepMemory limits() {
    StepMemory memory;
    memory.job.limit = memory.step.limit = limit;
    return memory;
}

int wait_status_of(End how) {
    constexpr int exit_code = 1 << 8;
    return how == End::succeeds ? 0 : how == End::fails || how == End::is_signalled ? exit_code : SIGTERM;
}

} // namespace

SimulatedStep::SimulatedStep(const Scenario& scenario) : scenario_(scenario), step_(step_of(scenario)) {}

void SimulatedStep::expect(bool holds, const char* fault) {
    if (!holds) faults_.emplace_back(fault);
}

void SimulatedStep::deliver(const std::function<void()>& event) {
    timeline_.at(scenario_.watcher_held.after(now()), [this, event] {
        if (!watcher_lives()) return;
        event();
        advance();
    });
}

void SimulatedStep::advance() {
    constexpr int most_wakes = 1000;
    decider_.advance(now());
    has_finished_ = decider_.is_finished(now());
    if (++wakes_ == most_wakes) faults_.emplace_back("the watcher spins");
    if (const auto due = decider_.timer().due(); due && wakes_ < most_wakes) {
        timeline_.at(*due, [this, number = ++wake_number_] {
            if (number == wake_number_) deliver([] {});
        });
    }
}

void SimulatedStep::call(Call call) {
    const bool is_reacting = !found_kills_.empty() && now() < found_kills_.back() + 3s &&
                             now() < found_kills_.front() + 30s && now() < scenario_.end;
    const auto* update = std::get_if<UpdateComment>(&call);
    expect(update == nullptr || update->record.own.empty() || !is_reacting,
           "the comment is written as a script reacts");
    expect(!std::exchange(caller_is_busy_, true), "two calls are under way");
    timeline_.at(now(), [this, call = std::move(call), number = ++call_number_] {
        const Answer answer = answer_call(slurm_, call);
        caller_is_busy_ = false;
        deliver([this, answer, number] {
            if (number == call_number_) decider_.call_was_answered(answer, now());
        });
    });
}

void SimulatedStep::read_output() {
    timeline_.at(now() + scenario_.read_time,
                 [this] { deliver([this] { decider_.output_was_read(scenario_.how == End::is_signalled, now()); }); });
}

void SimulatedStep::tell_plugin(WatcherMessage message) {
    if (message == WatcherMessage::reported) plugin_heard_of_report_ = true;
    if (message == WatcherMessage::done) timeline_.at(now(), [this] { end_step(); });
}

// As UserOutput does, which watcher_test.cpp shows with real processes.
void SimulatedStep::write_to_user(const std::string& text, bool reports_kill) {
    ++writes_;
    const Time start = std::max(writer_is_free_, now());
    writer_is_free_ = start + scenario_.write_time;
    timeline_.at(start, [this, text, reports_kill] {
        if (reports_kill && step_has_ended_ && !scenario_.slurmstepd_dies) return;
        plugin_heard_of_report_ = plugin_heard_of_report_ || reports_kill;
        reports_ += reports_kill ? 1 : 0;
        output_ += text + '\n';
    });
    timeline_.at(writer_is_free_, [this] { deliver([this] { --writes_; }); });
}

void SimulatedStep::raise_swap_limits(Bytes next_share, Bytes share) {
    expect(next_share > share && next_share < share * 3, "the limits of swap are raised out of proportion");
}

void SimulatedStep::kill() {
    deliver([this] {
        if (step_has_ended_ && !scenario_.slurmstepd_dies) return; // Its cgroups have gone.
        Kill kill;
        kill.verdict = {Cause::job_limit};
        kill.limit.size = limit;
        kill.victim = Victim{"hog", 1, Bytes::mib(90)};
        found_kills_.push_back(now());
        decider_.found({kill, limits()}, now());
    });
}

void SimulatedStep::end_tasks() {
    if (scenario_.how == End::is_cancelled) slurm_.end_run(RunState::failed);
    if (scenario_.how == End::is_requeued) slurm_.end_run(RunState::pending);
    const int status = wait_status_of(scenario_.how);
    if (scenario_.slurmstepd_dies) end_step();
    deliver([this, status] {
        StepEnd end = {scenario_.end, now(), {{0, status}}};
        end.limits = limits();
        end.batch_step_is_here = scenario_.is_batch;
        end.job_had_oom = !found_kills_.empty();
        decider_.tasks_ended(end, now());
    });
    timeline_.at(now() + step_.end_wait(status != 0), [this] {
        expect(step_has_ended_ || !scenario_.watcher_held.is_empty() || scenario_.watcher_dies,
               "the watcher kept the plugin waiting to its deadline");
        end_step();
    });
}

void SimulatedStep::end_step() {
    if (std::exchange(step_has_ended_, true)) return;
    plugin_spoke_ = !scenario_.kills.empty() && !plugin_heard_of_report_ && !scenario_.slurmstepd_dies;
    if (plugin_spoke_) {
        ++reports_;
        deliver([this] {
            decider_.plugin_counted({scenario_.kills.size(), CountedKills::Limit::of_job, true, limit, limit}, 0,
                                    now());
        });
    }
    deliver([this] { decider_.slurmstepd_ended(now()); });
    timeline_.at(scenario_.controller_away.after(now() + 100ms), [this] { slurm_.end_run(RunState::failed); });
}

void SimulatedStep::check_words() {
    expect(reports_ == (scenario_.kills.empty() ? 0 : 1), "a kill is not told once");
    expect(!scenario_.kills.empty() || output_.empty(), "a healthy step is told something");
    const bool was_answered = scenario_.controller_away.is_empty() && scenario_.controller_latency < 100ms &&
                              scenario_.budget_wait < 1s && scenario_.watcher_held.is_empty();
    const bool runs_again = slurm_.job.restarts > 0;
    expect(!was_answered || !runs_again || !contains(output_, "is not run again"), "a job that runs again is told not");
    expect(!contains(output_, "will run again") || runs_again, "a job is wrongly told that it will run again");
    expect(!contains(output_, "was cancelled [stuck]") || slurm_.cancels > 0, "a job is wrongly told of a cancel");
}

void SimulatedStep::check_record() {
    const SplitComment comment = split_comment(slurm_.accounted_comment.value(), step_.where.job);
    expect(comment.own_text == slurm_.own_text || slurm_.own_text_came_mid_update, "the user's comment is lost");
    const bool is_owed = !scenario_.kills.empty() && scenario_.keeps_comment;
    expect(comment.record ? is_owed : !is_owed || scenario_.watcher_dies, "the record is lost, or is not owed");
    const bool was_answered = scenario_.controller_away.is_empty() && !scenario_.watcher_dies;
    expect(!comment.record || !comment.record->retry || slurm_.requeues > 0 || !was_answered || !scenario_.is_calm(),
           "the record tells of a retry that did not happen");
}

void SimulatedStep::check_job() {
    const bool has_lost_work = scenario_.how == End::fails || (scenario_.how == End::succeeds && scenario_.is_lowered);
    const bool deserves_retry = scenario_.asks_for_retries && !scenario_.kills.empty() && has_lost_work;
    expect(!scenario_.is_lowered || slurm_.job.request->size == limit || slurm_.job.request->size >= limit * 2,
           "a retry has less than its owner asked for");
    expect(slurm_.array_updates <= (scenario_.is_learner ? 1 : 0), "an array is updated wrongly");
    expect(!scenario_.is_learner || !scenario_.is_calm() || !scenario_.accounting_away.is_empty() ||
               slurm_.array_updates == 1,
           "an array learns nothing");
    expect(slurm_.requeues <= (deserves_retry ? 1 : 0), "a job is requeued wrongly");
    expect(!deserves_retry || !scenario_.is_calm() || (slurm_.requeues == 1 && slurm_.job.request->size > limit),
           "a retry is lost");
    const bool is_stuck = slurm_.requeues > 0 && scenario_.wait == Scenario::Wait::stuck;
    expect(slurm_.cancels == 0 || is_stuck, "a job is cancelled wrongly");
    expect(!is_stuck || !scenario_.is_calm() || slurm_.cancels == 1, "a stuck job waits for ever");
    const int most_requests =
        scenario_.kills.empty() ? (scenario_.asks_for_retries ? 1 : 0) : (scenario_.asks_for_retries ? 14 : 5);
    expect(!scenario_.is_calm() || slurm_.requests <= most_requests + (scenario_.is_learner ? 2 : 0),
           "it makes too many requests");
}

std::vector<std::string> SimulatedStep::run() {
    deliver([] {});
    timeline_.at(500ms, [this] { deliver([this] { decider_.tasks_started(limits(), false, now()); }); });
    for (const Time time : scenario_.kills) timeline_.at(time, [this] { kill(); });
    for (const Time time : scenario_.own_comments)
        timeline_.at(time, [this, time] { slurm_.set_own_comment("set at " + std::to_string(time.count())); });
    timeline_.at(scenario_.end, [this] { end_tasks(); });
    timeline_.run_until(scenario_.end + 11min);

    expect(has_finished_ || scenario_.watcher_dies, "the watcher stays for ever");
    check_words();
    check_record();
    check_job();
    if (!faults_.empty()) faults_.push_back("\nThe output was:\n" + output_ + "The log was:\n" + log_);
    return faults_;
}

} // namespace oomwhy::test
