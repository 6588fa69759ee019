#include "step_hooks.h"

#include "base/text.h"
#include "cgroup/leave.h"
#include "fork_guard.h"
#include "marks/format.h"
#include "options.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {

StepHooks::StepHooks(spank_t spank, const std::vector<std::string>& arguments)
    : start_(read_step_start(spank)), marks_(MarkChannel::create(start_.task_count)) {
    start_.settings = parse_arguments(arguments);
    apply_users_options(spank, start_);
    for (const std::string& problem : start_.settings.problems) slurm_info("oomwhy: %s", problem.c_str());
    if (!marks_) slurm_info("oomwhy: tasks cannot leave marks: %s", marks_.failure().text().c_str());
    watcher_.start(start_, marks_ ? marks_->descriptor() : -1);

    if (start_.may_retry() && watcher_.wait_for({WatcherMessage::first_run, WatcherMessage::later_run},
                                                longest_run_wait) != WatcherMessage::first_run) {
        keep_output_files();
    }
}

void StepHooks::task_forked(spank_t spank) {
    const TaskStart task = read_task_start(spank);
    ++forked_ == 1 ? first_task_forked(task) : watcher_.send(task);
    // No task runs until this hook has returned for all.
    if (forked_ >= start_.task_count && !watcher_.wait_for({WatcherMessage::has_baseline})) watcher_.resume();
}

void StepHooks::first_task_forked(TaskStart task) {
    const auto mountinfo = read_file("/proc/self/mountinfo");
    task.may_move_slurmstepd = may_move_slurmstepd_ = keep_children_in_job(start_.slurmstepd, mountinfo);
    if (task.slot) {
        task.job_stderr = describe_stderr();
        watcher_.lend_stderr();
    }
    watcher_.send(task);
    counters_.emplace(task.membership, mountinfo); // While the watcher takes its own baseline.
}

void StepHooks::prepare_task(spank_t spank) {
    const std::uint32_t slot = task_slot(spank);
    if (const auto channel = marks_ ? marks_->hand_to_task(slot) : marks_.failure()) {
        spank_setenv(spank, marks::variable, channel->c_str(), 1);
    } else {
        spank_unsetenv(spank, marks::variable); // It may be inherited from the batch step.
    }
    if (slot != 0) return;
    // Only here does a requeued job show, short of asking the controller.
    const std::string run = job_variable(spank, "SLURM_RESTART_COUNT").value_or("0");
    const bool is_restart = start_.is_batch() && run != "0";
    const mode_t mask = ::umask(0);
    ::umask(mask);
    const auto mounts = Descriptor::open("/proc/self/mountinfo");
    const auto root = Descriptor::open("/", O_PATH);
    watcher_.send(FirstTaskReady{is_restart, clock_now(), parse_integer<std::uint32_t>(run).value_or(0), mask,
                                 settle_profile_directory(spank, start_)},
                  mounts && root ? std::vector{mounts->number(), root->number()} : std::vector<int>());
    if (is_restart) watcher_.wait_for({WatcherMessage::script_may_start});
}

void StepHooks::task_exited(spank_t spank) {
    const TaskExit exit = read_task_exit(spank);
    watcher_.send(exit);
    has_failed_task_ = has_failed_task_ || exit.wait_status != 0;
    if (++exited_ >= start_.task_count) end(spank);
}

void StepHooks::end(spank_t /*spank*/) {
    if (std::exchange(has_ended_, true)) return;
    rusage tasks{};
    ::getrusage(RUSAGE_CHILDREN, &tasks);
    const bool has_reported =
        watcher_.finish({static_cast<std::uint64_t>(tasks.ru_maxrss), clock_now()}, start_.end_wait(has_failed_task_));
    if (!has_reported && counters_ && exited_ > 0) explain_alone();
}

void StepHooks::explain_alone() const {
    const Reading<std::uint64_t> kills = counters_->read_kills();
    if (!kills && kills.failure().error != ENOTSUP)
        slurm_info("oomwhy: cannot read the step's counters: %s", kills.failure().text().c_str());
    if (!kills || *kills == 0) return;
    if (may_move_slurmstepd_) rescue_slurmstepd(start_.slurmstepd);
    const CountedKills counted = counters_->read_cause(*kills);
    watcher_.send(counted);
    const std::string report = report_without_watcher(start_.where, counted);
    // A write to a full stderr would block for seconds.
    pollfd user = {STDERR_FILENO, POLLOUT, 0};
    const bool tells_user = start_.settings.report != ReportMode::off && ::poll(&user, 1, 0) == 1;
    tells_user ? slurm_spank_log("%s", report.c_str()) : slurm_info("%s", report.c_str());
}

} // namespace oomwhy
