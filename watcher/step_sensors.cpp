#include "step_sensors.h"

#include "base/signals.h"
#include "cgroup/leave.h"
#include "children/warning_signal.h"
#include "node/proc.h"
#include "policy/thinning.h"

#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

// Under less, the plugin's own pages can be what fills the job's limit.
constexpr Bytes least_roomy_limit = Bytes::mib(4);
constexpr Time longest_child_wait{2000};
// The kernel brings them up to date every 2 s.
constexpr Time longest_statistics_wait{2300};

enum SensorSlot { tmpfs_slot = KillListener::descriptor_count, signaller_slot, waking_slot };

} // namespace

StepSensors::StepSensors(const Step& step, const TaskStart& first, Sources sources, Decider& decider, Effects& effects,
                         Time now)
    : step_(step), decider_(decider), effects_(effects), cgroups_(first.membership, sources.mountinfo),
      notes_(sources.node_directory, cgroups_.job_directory(), step.where.job), tasks_(step.task_count),
      profile_(step, cgroups_, effects, sources.node_directory, sources.marks.number(), sources.is_in_pid_namespace),
      kills_(cgroups_, tasks_, std::move(sources.kernel_log), MarkChannel(std::move(sources.marks)),
             sources.is_in_pid_namespace),
      samplers_(step, cgroups_, tasks_, notes_, now), may_move_slurmstepd_(first.may_move_slurmstepd),
      user_has_terminal_(first.job_stderr.is_terminal) {}

void StepSensors::task_started(const TaskStart& task, Time now) {
    kills_.task_started(task);
    if (tasks_.all().size() < step_.task_count && task.slot) return;
    const StepMemory limits = cgroups_.read_limits();
    if (step_.is_batch()) notes_.clear(); // An earlier run's cgroup can be left.
    if (limits.job.limit && *limits.job.limit < least_roomy_limit) move_slurmstepd();
    effects_.tell_plugin(WatcherMessage::has_baseline);
    decider_.tasks_started(limits, user_has_terminal_, now);
}

void StepSensors::first_task_is_ready(const FirstTaskReady& ready, std::vector<Descriptor> mounts) {
    task_mounts_ = std::move(mounts);
    profile_.task_is_ready(ready, samplers_.history().history());
}

void StepSensors::task_exited(const TaskExit& exit, Time now) {
    kills_.task_exited(exit, now);
    if (ending_signal(exit.wait_status) != SIGBUS || full_tmpfs_ || task_mounts_.size() != 2 ||
        tmpfs_search_.is_running())
        return;
    const Descriptor& table = task_mounts_[0];
    const Descriptor& root = task_mounts_[1];
    tmpfs_search_.start_as_user(step_, "oomwhy-read", {table.number(), root.number()}, [&](const Channel& to_watcher) {
        ::lseek(table.number(), 0, SEEK_SET);
        const auto mounts = read_rest(table, "the task's mounts");
        if (const auto full = mounts ? find_full_tmpfs(*mounts, root, step_.where.uid) : std::nullopt)
            to_watcher.send(*full);
    });
}

void StepSensors::add_descriptors(pollfd* polled) const {
    kills_.add_descriptors(polled);
    polled[tmpfs_slot] = {tmpfs_search_.descriptor(), POLLIN, 0};
    polled[signaller_slot] = {signaller_.descriptor(), POLLIN, 0};
    polled[waking_slot] = {profile_.waking_descriptor(), POLLIN, 0};
}

void StepSensors::wake(const pollfd* polled, bool has_slept, Time now) {
    if (kills_.wake(polled, has_slept, now)) samplers_.limit_was_touched(now);
    if (kills_.job_ran_out()) move_slurmstepd();
}

void StepSensors::read_ready(const pollfd* polled, Time now) {
    if (polled[KillListener::log_slot].revents != 0) kills_.read_kernel_log(now);
    if (polled[waking_slot].revents != 0) profile_.take_waking(samplers_.history().history());
    if (polled[tmpfs_slot].revents != 0) {
        full_tmpfs_ = tmpfs_search_.receive<FullTmpfs>();
        tmpfs_search_.dismiss();
    }
    if (!warning_ || (signaller_.is_running() && polled[signaller_slot].revents == 0)) return;
    using Names = std::vector<std::string>;
    const auto names = signaller_.receive<Names>();
    signaller_.dismiss();
    decider_.came_near_limit(*std::exchange(warning_, std::nullopt),
                             names ? Reading<Names>(*names) : Failure{"oomwhy-signal", "it ended early"});
}

void StepSensors::advance(Time now) {
    if (kills_.take_if_look_is_due(now)) look(false, now);
    const KillTally& kills = decider_.incidents().kills();
    SampleNews news =
        samplers_.take_due_samples(now, kills.processes > 0 || (step_.may_retry() && kills_.job_had_oom()));
    if (step_.settings.report != ReportMode::off) scripts_.follow(samplers_.history().largest_pids(), now);
    if (news.stall) {
        news.stall->first.limit.curve = curve_of(samplers_.history().history(), now);
        move_slurmstepd(); // It is slowed down with the job.
        decider_.found({news.stall->first, news.stall->second, std::time(nullptr)}, now);
    }
    if (news.near_limit) warn(*news.near_limit);
    if (const auto rank = news.goes_on_without_task ? lost_task(kills, tasks_.wait_statuses()) : std::nullopt)
        decider_.went_on_without_task(*rank, now);
    if (news.has_gone_idle) decider_.went_idle(Idleness::least_time);
}

void StepSensors::warn(const NearLimit& level) {
    if (!level.of_step) check(notes_.add_warning(step_.settings.warning));
    if (step_.settings.warning.signal == 0) return decider_.came_near_limit(level, {});
    warning_ = level;
    signaller_.start_as_user(step_, "oomwhy-signal", {}, [this](const Channel& to_watcher) {
        to_watcher.send(send_warning_signal(step_, cgroups_, tasks_));
    });
}

void StepSensors::move_slurmstepd() {
    if (!std::exchange(may_move_slurmstepd_, false)) return;
    if (const auto failure = rescue_slurmstepd(step_.slurmstepd))
        effects_.log("oomwhy: slurmstepd stays in the job's memory cgroup: " + failure->text());
}

void StepSensors::look(bool is_final, Time now) {
    for (RawIncident& found : kills_.look(now, is_final, decider_.incidents().allocation(), samplers_.history())) {
        samplers_.kill_was_found();
        Kill& kill = std::get<Kill>(found.finding);
        const bool is_own_limit = kill.verdict.cause == Cause::job_limit || kill.verdict.cause == Cause::step_limit;
        // The curve of a step of srun's is its own, without the job's other steps.
        const Bytes of_others = step_.is_batch() ? Bytes() : kill.limit.other_steps.value_or(Bytes());
        kill.limit.curve =
            curve_of(samplers_.history().history(), now,
                     is_own_limit && kill.limit.size ? std::optional(*kill.limit.size - of_others) : std::nullopt);
        if (kill.victim) found.victim_program = scripts_.name_of(*kill.victim);
        profile_.add_kill(kill, found.victim_program);
        decider_.found(found, now);
    }
}

std::optional<StepEnd> StepSensors::take_last_look(const LastTaskExit& last_exit, Time now) {
    StepEnd ended = {last_exit.clock - step_.clock_at_start, now};
    const bool awaits_child = (warning_ || tmpfs_search_.is_running()) && now < ended.at + longest_child_wait;
    const bool tells_peak = step_.settings.report == ReportMode::always ||
                            step_.settings.comment == CommentMode::always || profile_.is_kept();
    const bool awaits_statistics = tells_peak && !kills_.job_ran_out() && now < ended.at + longest_statistics_wait &&
                                   samplers_.peak_awaits_statistics();
    if (kills_.should_wait_for_victim(now) || awaits_child || awaits_statistics) return std::nullopt;
    look(true, now);
    profile_.end_step(now);
    ended.curve = curve_of(samplers_.history().history(), ended.at);
    ended.wait_statuses = tasks_.wait_statuses();
    if (tasks_.is_empty()) return ended;

    const Bytes largest_process = Bytes::kib(last_exit.largest_process_kib);
    ended.full_tmpfs = full_tmpfs_;
    if (step_.settings.report == ReportMode::always) ended.usage = samplers_.usage(largest_process);
    ended.limits = cgroups_.read_limits();
    const bool had_trouble = ended.has_failed_task() || !decider_.incidents().is_empty();
    ended.batch_step_is_here = step_.is_batch() || (had_trouble && cgroups_.batch_step_is_here());
    if (step_.settings.comment == CommentMode::always && !kills_.job_had_oom())
        ended.peak = peak_to_record(largest_process, ended.has_failed_task());
    if (step_.settings.comment == CommentMode::always) ended.top = largest_process_to_record();
    if (step_.job_with_retries && ended.was_terminated()) check(notes_.add_unfinished_step(step_.where.step));
    if (!step_.is_batch()) return ended;

    ended.may_be_victim = kills_.may_be_victim(0);
    ended.job_had_oom = kills_.job_had_oom();
    ended.was_idle = samplers_.is_idle();
    ended.record_of_other_step = notes_.record();
    if (!step_.may_retry()) return ended;
    // In this order, since a step is noted before its cgroup goes.
    ended.unfinished_steps = cgroups_.steps();
    for (std::string& step : notes_.unfinished_steps()) ended.unfinished_steps.push_back(std::move(step));
    return ended;
}

// Also notes this step's view of the job's peak on this node.
std::optional<Peak> StepSensors::peak_to_record(Bytes largest_process, bool has_failed) {
    const std::optional<Peak> own = samplers_.job_peak(largest_process);
    const std::optional<Peak> noted = notes_.peak();
    const bool is_larger = own && (!noted || own->size > noted->size.percent(peak_tolerance_percent));
    if (step_.is_batch()) return has_failed ? std::nullopt : is_larger ? own : noted;
    if (!is_larger) return std::nullopt;
    check(notes_.add_peak(*own));
    // A step that fails may be all of its job. On a further node, nothing else would tell of that node's need.
    return cgroups_.batch_step_is_here() || (has_failed && step_.job_node_count == 1) ? std::nullopt : own;
}

// Of all the job's steps on this node.
std::string StepSensors::largest_process_to_record() {
    const LargestProcess& own = samplers_.largest_process();
    LargestProcess noted = notes_.largest_process();
    if (own.size <= noted.size) return std::move(noted.name);
    if (!step_.is_batch()) check(notes_.add_largest_process(own));
    return own.name;
}

void StepSensors::check(const JobNotes::Outcome& failure) {
    if (failure) effects_.log("oomwhy: the job's other steps will not hear of this one: " + failure->text());
}

} // namespace oomwhy
