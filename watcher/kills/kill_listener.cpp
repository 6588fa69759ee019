#include "kills/kill_listener.h"

#include "kills/diagnosis.h"
#include "marks/format.h"
#include "node/proc.h"

namespace oomwhy {
namespace {

// An OOM event is counted before its kill, so it stays in the evidence for this long.
constexpr Time life_of_oom_event{5000};
// The kernel brings a cgroup's statistics up to date every 2 s.
constexpr Time longest_victim_wait{2200};
// cgroup v1 tells of an OOM before it counts the kill. That matters only where there is no kernel log.
constexpr Time kill_after_notice{100};
// A sign that may be of another step is followed up this long after it.
constexpr Time second_look_delay{2000};
// A noisy kernel log is left alone for this long, and skipped unless the step's counters have risen.
constexpr Time log_pause{1000};
// memory.events changes all the time while file cache fills the limit. The pause is short where nothing else tells of
// kills.
constexpr Time events_pause{5000};
constexpr Time events_pause_without_log{500};

} // namespace

KillListener::KillListener(const CgroupReader& cgroups, TaskTable& tasks, Reading<Descriptor> kernel_log,
                           MarkChannel marks, bool is_in_pid_namespace)
    : cgroups_(cgroups), tasks_(tasks), marks_(std::move(marks)),
      reader_(std::move(kernel_log), cgroups.source(), cgroups.paths(), life_of_oom_event),
      no_kill_until_(marks::now()) {
    if (is_in_pid_namespace) reader_.disregard_logged_pids();
}

void KillListener::task_started(const TaskStart& task) {
    if (!task.slot) return;
    tasks_.add(*task.slot, task);
    reader_.add_task(task.pid);
}

void KillListener::task_exited(const TaskExit& exit, Time now) {
    auto* task = tasks_.find(exit.slot);
    if (task == nullptr) return;
    task->wait_status = exit.wait_status;
    take_cgroup_events(now);
    // One cgroup, so that the work for each exit does not grow with the number of tasks.
    const auto has_risen = reader_.counter_has_risen(task->cgroup);
    if (has_risen != false)
        take_sign(std::max(reader_.read_kernel_log(), has_risen ? KillSign::here : KillSign::none), now);
    if (last_unnamed_kill_ && now < *last_unnamed_kill_ + longest_victim_wait) possible_victims_.insert(exit.slot);
    // Its pid may soon be another's.
    kill_time_ ? exited_since_look_.push_back(task->pid) : reader_.remove_task(task->pid);
}

void KillListener::add_descriptors(pollfd* polled) const {
    const auto events = events_pause_.is_set() ? std::array{-1, -1} : reader_.event_descriptors();
    polled[log_slot] = {log_pause_.is_set() ? -1 : reader_.kernel_log_descriptor(), POLLIN, 0};
    polled[notification_slot] = {reader_.notification_descriptor(), POLLIN, 0};
    polled[step_events_slot] = {events[0], POLLPRI, 0};
    polled[job_events_slot] = {events[1], POLLPRI, 0};
}

bool KillListener::wake(const pollfd* polled, bool has_slept, Time now) {
    const auto is_ready = [polled](Slot slot) { return polled[slot].revents != 0; };
    const bool would_have_heard =
        polled[log_slot].fd >= 0 || polled[step_events_slot].fd >= 0 || is_ready(notification_slot);
    if (has_slept && would_have_heard) no_kill_until_ = marks::now();
    const bool was_touched = is_ready(step_events_slot) || is_ready(job_events_slot);
    if (was_touched)
        events_pause_.set(now + (reader_.kernel_log_descriptor() >= 0 ? events_pause : events_pause_without_log));
    if (was_touched || is_ready(notification_slot) || is_ready(log_slot)) take_cgroup_events(now);
    return was_touched;
}

void KillListener::read_kernel_log(Time now) {
    const auto allowed = static_cast<std::uint64_t>(std::max<Time::rep>(log_lines_.left(now), 1));
    const std::uint64_t before = reader_.lines_read();
    take_sign(reader_.read_kernel_log(allowed), now);
    const std::uint64_t count = reader_.lines_read() - before;
    log_lines_.spend(now, static_cast<Time::rep>(count));
    if (count >= allowed) log_pause_.set(now + log_pause);
}

void KillListener::take_sign(KillSign sign, Time now) {
    if (sign == KillSign::nearby) second_look_.set_no_later(now + second_look_delay);
    if (sign != KillSign::here) return;
    look_.set_no_later(looks_.next(now));
    if (!kill_time_) kill_time_ = KillTime{no_kill_until_, marks::now()};
}

void KillListener::take_cgroup_events(Time now) {
    const KillSign sign = reader_.read_cgroup_events();
    if (sign == KillSign::none) return;
    last_notice_ = now;
    log_lines_.refill(); // It has the report of this very kill.
    log_pause_.clear();
    take_sign(sign, now);
    if (reader_.notification_descriptor() >= 0 && reader_.kernel_log_descriptor() < 0)
        look_.set(looks_.next(now) + kill_after_notice);
}

void KillListener::resume_log(Time now) {
    take_cgroup_events(now);
    // cgroup v1 has no event for a kill that the node's shortage caused.
    if (reader_.notification_descriptor() >= 0 && reader_.counter_has_risen() == true) take_sign(KillSign::here, now);
    const bool oom_is_in_log = kill_time_ || (last_notice_ && now < *last_notice_ + log_pause);
    if (!oom_is_in_log) reader_.skip_kernel_log();
}

bool KillListener::should_wait_for_victim(Time now) {
    if (kill_time_) reader_.read_kernel_log();
    if (!kill_time_ || !reader_.kill_is_under_way()) return false;
    waiting_since_ = waiting_since_.value_or(now);
    return now < *waiting_since_ + longest_victim_wait;
}

bool KillListener::take_if_look_is_due(Time now) {
    events_pause_.take_if_due(now);
    if (log_pause_.take_if_due(now)) resume_log(now);
    if (second_look_.take_if_due(now)) look_.set_no_later(now);
    if (!look_.take_if_due(now)) return false;
    if (should_wait_for_victim(now)) look_.set(now + victim_check);
    return !look_.is_set();
}

std::vector<RawIncident> KillListener::look(Time now, bool is_final, const Allocation& allocation,
                                            const HistorySampler& history) {
    // What these would show is about to be taken, and must not bring another look.
    if (kill_time_) reader_.read_cgroup_events();
    // The extern step's cgroups have gone by its end.
    if (is_final && tasks_.is_empty() && !kill_time_ && reader_.read_kernel_log() != KillSign::here) return {};
    looks_.spend(now);
    waiting_since_.reset();
    std::vector<KillEvidence> kills = reader_.take_kills(now, is_final);
    // Only the first kill's time is known: a script may have made another mark before the next.
    std::optional<KillTime> time = std::exchange(kill_time_, std::nullopt);

    std::vector<RawIncident> found;
    for (KillEvidence& evidence : kills) {
        if (!cgroups_.paths()) evidence.memory = cgroups_.read_all();
        const auto& logged = evidence.logged;
        const bool may_be_nodes = !logged || logged->shortage != Shortage::cgroup;
        auto kill = diagnose_kill(evidence, allocation,
                                  {now, &history.history(), logged ? history.find(logged->pid) : nullptr,
                                   may_be_nodes ? read_node_memory() : std::nullopt,
                                   logged && history.has_grown_alone(logged->pid)});
        if (!kill) continue;
        if (time) kill->time = std::time(nullptr);
        if (const auto* task = tasks_.task_of_victim(logged)) {
            kill->task = task->rank;
            if (time) kill->mark = marks_.read(task->slot, *time);
        }
        const bool has_pid = logged && logged->pid != 0;
        if (!has_pid) last_unnamed_kill_ = now;
        for (const auto& [slot, task] : tasks_.all()) {
            if (has_pid ? task.pid == logged->pid : task.pid != 0 && task.wait_status) possible_victims_.insert(slot);
        }
        time.reset();
        found.push_back({*std::move(kill), std::move(evidence.memory), std::time(nullptr)});
    }
    for (const pid_t pid : std::exchange(exited_since_look_, {})) reader_.remove_task(pid);
    tasks_.forget_pids_of_exited();
    return found;
}

} // namespace oomwhy
