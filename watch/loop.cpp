#include "loop.h"

#include "cgroup/leave.h"
#include "report/notes.h"
#include "retry/leftovers.h"
#include "step/closing_lines.h"

#include <unistd.h>

namespace oomwhy {
namespace {

// All are counted from the last task's exit.
constexpr Time longest_end{4000}; // The promise is 5 s,
constexpr Time longest_end_with_retry = longest_end_wait - Time(1000);
constexpr Time longest_afterlife{60'000}; // and then a record can still be on its way to accounting.
constexpr Time longest_afterlife_with_retry{600'000};

// Under less, the plugin's own pages can be what fills the job's limit.
constexpr Bytes least_roomy_limit = Bytes::mib(4);
constexpr Time heartbeat_interval = longest_silence / 6;

enum Slot { plugin_slot = KillWatch::descriptor_count, controller_slot, output_slot, slot_count };

} // namespace

Loop::Watch::Watch(const Step& step, const TaskStart& first, Sources sources, Time now)
    : cgroups(first.membership, sources.mountinfo), tasks(step.task_count),
      kills(cgroups, tasks, std::move(sources.kernel_log), MarkChannel(std::move(sources.marks))),
      samplers(step, cgroups, tasks, now), may_move_slurmstepd(first.may_move_slurmstepd) {}

Loop::Loop(const Step& step, Channel plugin, Controller::Start start_caller, Sources sources)
    : step_(step), plugin_(std::move(plugin)),
      controller_(std::move(start_caller), [this](int descriptor, Timer until) { return wait(descriptor, until); }),
      sources_(std::move(sources)) {}

void Loop::run() {
    std::string first_line;
    if (step_.may_retry()) {
        conversation_.expect_earlier_record();
        const Reading<JobInfo>& job = conversation_.look_up();
        plugin_.send(job && job->restarts == 0 ? WatcherMessage::first_run : WatcherMessage::later_run);
        if (job) first_line = restart_note(step_, *job);
        conversation_.update();
    }
    while (advance()) {
        const Timer next_call = earliest({retrier_.timer(), conversation_.timer()});
        if (retrier_.timer().is_due(now())) {
            retrier_.retry();
        } else if (next_call.is_due(now())) {
            conversation_.look_up();
            if (!retrier_.timer().is_due(now())) conversation_.update(); // Otherwise the retry writes the record.
        } else if (std::exchange(script_waits_, false)) {
            output_.say(first_line);
            plugin_.send(WatcherMessage::script_may_start);
        } else if (stage_ != Stage::after_step || plugin_.is_open() || next_call.is_set() || output_.is_writing()) {
            // Starting it again at the script's end would only delay a retry.
            if (!step_.may_retry() || !watch_ || !watch_->kills.job_had_oom()) controller_.rest();
            sleep_and_wake(-1, next_call);
        } else {
            return;
        }
    }
}

bool Loop::wait(int descriptor, Timer until) {
    for (bool is_ready = false; advance(); is_ready = sleep_and_wake(descriptor, until)) {
        if (is_ready || until.is_due(now())) return true;
    }
    return false;
}

bool Loop::advance() {
    if (stage_ == Stage::running && watch_) {
        if (watch_->kills.take_if_look_is_due(now())) look(false);
        sample();
    }
    reporter_.print_overdue();
    if (stage_ != Stage::running) advance_end();
    if (stage_ != Stage::after_step) return true;
    stage_check_.set(ended_at_ + (retrier_.has_asked_for_requeue() ? longest_afterlife_with_retry : longest_afterlife));
    return !stage_check_.is_due(now());
}

bool Loop::sleep_and_wake(int descriptor, Timer until) {
    std::array<pollfd, slot_count> polled{};
    polled.fill({-1, 0, 0});
    Timer wake = earliest({until, heartbeat_, stage_check_, reporter_.timer()});
    const bool is_watching = watch_ && stage_ <= Stage::last_look;
    if (is_watching) watch_->kills.add_descriptors(polled.data());
    if (is_watching && stage_ == Stage::running)
        wake = earliest({wake, watch_->kills.timer(), watch_->samplers.timer()});
    polled[plugin_slot] = {plugin_.descriptor(), POLLIN, 0};
    polled[controller_slot] = {descriptor, POLLIN, 0};
    polled[output_slot] = {output_.descriptor(), POLLIN, 0};

    // After a sleep, what is ready has only just happened.
    const int longest = wake.is_set() ? static_cast<int>(std::max(*wake.due() - now(), Time()).count()) : -1;
    const bool has_slept = ::poll(polled.data(), polled.size(), 0) == 0 && longest != 0;
    if (has_slept && ::poll(polled.data(), polled.size(), longest) < 0 && errno != EINTR)
        throw std::system_error(errno, std::generic_category(), "poll");

    // Before anything slow: slurmstepd's next page can make the kernel kill again, or hang the step.
    if (is_watching && watch_->kills.wake(polled.data(), has_slept, now())) watch_->samplers.limit_was_touched(now());
    if (is_watching && watch_->kills.job_ran_out()) move_slurmstepd();
    while (polled[plugin_slot].revents != 0) {
        std::vector<Descriptor> descriptors;
        const auto message = plugin_.receive<PluginMessage>({}, &descriptors);
        if (!message) break;
        std::visit([&](const auto& one) { take(one, std::move(descriptors)); }, *message);
    }
    if (is_watching && polled[KillWatch::log_slot].revents != 0) watch_->kills.read_kernel_log(now());
    if (polled[plugin_slot].revents != 0 && !plugin_.is_open()) {
        take(StepEnding{}, {}); // If slurmstepd was killed.
        if (retrier_.has_asked_for_requeue()) remove_spooled_script(step_);
    }
    if (polled[output_slot].revents != 0) output_.take_progress();
    return polled[controller_slot].revents != 0;
}

void Loop::take(const TaskStart& task, std::vector<Descriptor> descriptors) {
    if (!descriptors.empty()) output_.connect(std::move(descriptors.front()));
    if (!watch_) watch_.emplace(step_, task, std::move(sources_), now());
    watch_->kills.task_started(task);
    if (watch_->tasks.all().size() < step_.task_count && task.slot) return;
    const StepMemory limits = watch_->cgroups.read_limits();
    if (step_.is_batch()) watch_->cgroups.notes(step_).clear(); // An earlier run's cgroup can be left.
    if (limits.job.limit && *limits.job.limit < least_roomy_limit) move_slurmstepd();
    plugin_.send(WatcherMessage::watching);
    conversation_.step_started(limits);
}

void Loop::take(const FirstTaskReady& ready, std::vector<Descriptor> descriptors) {
    if (watch_) watch_->task_mounts = std::move(descriptors);
    script_waits_ = ready.is_restart;
    if (!ready.is_restart) return;
    conversation_.delay_script_start();
    if (!step_.may_retry()) conversation_.expect_earlier_record(); // Otherwise that began the run.
}

void Loop::take(const TaskExit& exit, const std::vector<Descriptor>& /*descriptors*/) {
    if (!watch_) return;
    watch_->kills.task_exited(exit, now());
    const std::vector<Descriptor>& mounts = watch_->task_mounts;
    if (!had_bus_error(exit.wait_status) || watch_->full_tmpfs || mounts.size() != 2) return;
    ::lseek(mounts[0].number(), 0, SEEK_SET);
    if (const auto table = read_rest(mounts[0], "the task's mounts"))
        watch_->full_tmpfs = find_full_tmpfs(*table, mounts[1], step_.where.uid);
}

void Loop::take(const StepEnding& ending, const std::vector<Descriptor>& /*descriptors*/) {
    if (stage_ != Stage::running) return;
    stage_ = Stage::last_look;
    ended_at_ = now();
    largest_process_ = Bytes::kib(ending.largest_process_kib);
    heartbeat_.set(ended_at_ + heartbeat_interval);
}

void Loop::move_slurmstepd() {
    if (!std::exchange(watch_->may_move_slurmstepd, false) || !plugin_.is_open()) return;
    if (const auto failure = rescue_slurmstepd(step_.slurmstepd))
        output_.log("oomwhy: slurmstepd stays in the job's memory cgroup: " + failure->text());
}

void Loop::look(bool is_final) {
    for (const FoundKill& found :
         watch_->kills.look(now(), is_final, findings_.allocation(), watch_->samplers.history())) {
        if (findings_.kills().processes == 0) plugin_.send(WatcherMessage::reported);
        watch_->samplers.kill_was_found();
        deliver(found.kill, found.memory);
    }
}

void Loop::sample() {
    const bool has_kill = findings_.kills().processes > 0;
    const bool follows_kill = has_kill || (step_.may_retry() && watch_->kills.job_had_oom());
    const SampleNews news = watch_->samplers.take_due_samples(now(), follows_kill);
    if (news.stall) {
        move_slurmstepd(); // It is slowed down with the job.
        deliver(news.stall->first, news.stall->second);
    }
    if (news.near_limit) {
        const Warning& warning = step_.settings.warning;
        output_.say(EventKind::near_limit, near_limit_note(step_.where, *news.near_limit, warning.signal));
        if (warning.signal != 0) watch_->tasks.signal_running(warning.signal);
    }
    if (news.has_gone_idle && has_kill && !output_.user_has_terminal())
        output_.say(EventKind::may_be_hung, idle_note(step_.where, Idleness::least_time, step_.may_retry()));
}

void Loop::deliver(const Finding& finding, const StepMemory& memory) {
    if (reporter_.add(finding, memory)) conversation_.record_has_changed(memory);
}

void Loop::tell_retrier() {
    const WatchedCgroups& cgroups = watch_->cgroups;
    const auto* script = watch_->tasks.find(0);
    ScriptEnd end = {script != nullptr ? script->wait_status.value_or(0) : 0,
                     watch_->kills.may_be_victim(0),
                     watch_->kills.job_had_oom(),
                     watch_->samplers.has_warned(),
                     watch_->samplers.is_idle(),
                     cgroups.notes(step_).kill()};
    retrier_.script_ended({step_, findings_, std::move(end)}, swap_limit_files(cgroups),
                          ended_at_ + longest_end_with_retry);
}

void Loop::advance_end() {
    const Time since_end = now() - ended_at_;
    stage_check_.clear();
    if (stage_ == Stage::last_look) {
        if (watch_ && watch_->kills.should_wait_for_victim(now()))
            return stage_check_.set(now() + KillWatch::victim_check);
        if (watch_) look(true);
        reporter_.print_by(ended_at_ + reporter_.longest_wait());
        stage_ = Stage::reporting;
        // Before the report, so that one exchange with the controller can serve both.
        if (watch_ && step_.is_batch() && step_.settings.retries > 0 && plugin_.is_open()) tell_retrier();
    }
    if (stage_ == Stage::reporting && !reporter_.timer().is_set()) {
        if (watch_) close();
        retrier_.tell_if_not_tried();
        stage_ = Stage::closing;
    }
    if (heartbeat_.take_if_due(now())) {
        plugin_.send(WatcherMessage::busy);
        heartbeat_.set(now() + heartbeat_interval);
    }
    if (stage_ != Stage::closing) return;
    if (since_end >= longest_end_with_retry) retrier_.give_up();
    const bool waits = (retrier_.is_under_way() && since_end < longest_end_with_retry) ||
                       (conversation_.updates_before(ended_at_ + longest_end) && since_end < longest_end) ||
                       output_.is_writing_freely();
    if (waits) return;
    output_.release_unless_file();
    watch_.reset();
    heartbeat_.clear();
    stage_ = Stage::after_step;
    plugin_.send(WatcherMessage::done);
}

void Loop::close() {
    StepEnd end;
    for (const auto& [slot, task] : watch_->tasks.all()) end.wait_statuses[task.rank] = task.wait_status.value_or(0);
    end.full_tmpfs = watch_->full_tmpfs;
    const bool has_tasks = !watch_->tasks.is_empty(); // The extern step's cgroups have gone by its end.
    if (has_tasks && step_.settings.report == ReportMode::always) end.usage = watch_->samplers.usage(largest_process_);
    const ClosingLines lines = closing_lines(step_, findings_, end);
    for (const Event& event : lines.events) output_.log_event(event);
    output_.say(lines.text);
    if (!has_tasks) return;

    const JobNotes notes = watch_->cgroups.notes(step_);
    // For the batch step's retry, whatever becomes of the comment.
    if (!step_.is_batch() && !findings_.is_empty()) notes.add_kill(*findings_.record());
    std::optional<Peak> peak;
    if (step_.settings.comment == CommentMode::always && !watch_->kills.job_had_oom())
        peak = peak_to_record(step_, notes, watch_->samplers.job_peak(largest_process_), end.has_failed_task());
    conversation_.step_ended(watch_->cgroups.read_limits(), peak, end.was_terminated());
}

} // namespace oomwhy
