#include "monitor.h"

#include "evidence/marks/format.h"

#include <thread>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;

// memory.events changes all the time while file cache fills the limit, so it is left alone for a while after each
// change: briefly if it is the only way to hear of a kill.
constexpr auto events_pause_without_log = 500ms;

// When kills follow each other, a look at one can meet the next. So they are looked at together, once they stop.
constexpr auto storm_gap = 2s;
constexpr auto longest_storm_wait = 30s;

enum Slot { log_records, notification, step_events, job_events };

bool take_if_due(std::optional<Monitor::Clock::time_point>& timer, Monitor::Clock::time_point now) {
    if (!timer || *timer > now) return false;
    timer.reset();
    return true;
}

} // namespace

Monitor::Monitor(const Step& step, Reporter& reporter, Reserve& reserve, const Reading<MarkChannel>& marks,
                 Reading<Descriptor> kernel_log, WatchedCgroups cgroups)
    : step_(step), reporter_(reporter), marks_(marks), no_kill_until_(marks::now()), cgroups_(std::move(cgroups)),
      observer_(std::move(kernel_log), cgroups_.source(), cgroups_.paths()), room_(reserve), stalls_(cgroups_, room_),
      tasks_(step.task_count) {}

void Monitor::prepare(const Reading<std::string>& own_membership) {
    const StepMemory limits = cgroups_.read_limits();
    reporter_.set_limits_at_start({limits.job.limit, limits.step.limit});
    stalls_.set_limits(limits);
    const auto& paths = cgroups_.paths();
    const auto own = membership_in(own_membership);
    room_.prepare(paths ? Headroom(*cgroups_.source(), *paths, own ? own->path : paths->step) : Headroom());
    if (reporter_.audits_when_healthy()) {
        reporter_.ask_for_allocation_if_needed();
        reporter_.audit(limits);
    }
}

void Monitor::add_task(const TaskStart& task) {
    if (!task.slot) return;
    tasks_.add(*task.slot, task);
    observer_.add_task(task.pid);
}

Monitor::Descriptors Monitor::descriptors() const {
    const auto events = rearm_events_at_ ? std::array{-1, -1} : observer_.event_descriptors();
    return {{{observer_.kernel_log_descriptor(), POLLIN, 0},
             {observer_.notification_descriptor(), POLLIN, 0},
             {events[0], POLLPRI, 0},
             {events[1], POLLPRI, 0}}};
}

std::optional<Monitor::Clock::time_point> Monitor::next_timer() const {
    std::optional<Clock::time_point> next;
    for (const auto& timer : {rearm_events_at_, storm_ends_at_, look_again_at_, sample_at_, send_comment_at_}) {
        if (timer && (!next || *timer < *next)) next = timer;
    }
    return next;
}

void Monitor::wake(const Descriptors& polled, bool at_once) {
    const auto now = Clock::now();
    const bool has_log = polled[log_records].fd >= 0;
    if (at_once && (has_log || !rearm_events_at_)) no_kill_until_ = marks::now();
    take_if_due(rearm_events_at_, now);

    Sign sign = polled[log_records].revents != 0 ? observer_.read_kernel_log() : Sign::none;
    const bool events_changed = polled[step_events].revents != 0 || polled[job_events].revents != 0;
    if (events_changed || polled[notification].revents != 0) sign = std::max(sign, observer_.read_alarms());
    if (polled[notification].revents != 0 && !has_log) { // It comes before the kill is counted.
        std::this_thread::sleep_for(100ms);
        look_again_at_ = now + storm_gap;
    }
    if (events_changed) {
        const auto pause = stalls_.pause();
        rearm_events_at_ = now + (has_log ? pause : events_pause_without_log);
        if (!sample_at_ && !stalls_.has_found()) sample_at_ = now + pause;
    }

    look_when_calm(sign, now);
    if (take_if_due(sample_at_, now) && sign == Sign::none && !storm_ends_at_ && !look_again_at_) look_for_stall(now);
    if (sign != Sign::none) send_comment_at_.reset(); // Each kill puts it off.
    if (take_if_due(send_comment_at_, now) && room_.is_safe()) reporter_.send_comment();
    if (reporter_.has_unsent_comment() && !send_comment_at_) send_comment_at_ = Clock::now() + storm_gap;
}

void Monitor::look_when_calm(Sign sign, Clock::time_point now) {
    if (sign != Sign::none && (storm_ends_at_ || now < last_kill_at_ + storm_gap)) {
        storm_ends_at_ = std::min(now + storm_gap, last_kill_at_ + longest_storm_wait);
    } else if (sign == Sign::here) {
        look(sign);
    } else if (sign == Sign::nearby) {
        look_again_at_ = now + storm_gap; // Another step's kills can be a storm too.
    }
    if (storm_ends_at_ && *storm_ends_at_ <= now) look(Sign::here);
    if (take_if_due(look_again_at_, now) && !storm_ends_at_) look(Sign::nearby);
}

void Monitor::look(Sign sign, bool is_final) {
    const KillTime time = {no_kill_until_, marks::now()};
    if (const auto victim = observer_.victim_of_node()) Room::wait_for_end_of(*victim);
    const bool has_room = sign == Sign::none || room_.wait();
    if (!has_room && sign == Sign::nearby) return; // Another step's affair.
    const bool has_room_from_reserve = !has_room && room_.take_from_reserve();
    const auto may_call = [&] { return has_room ? room_.stays_free() : has_room_from_reserve; };

    const bool is_late = std::exchange(storm_ends_at_, std::nullopt).has_value();
    for (KillEvidence& evidence : observer_.take_kills(Clock::now(), is_final)) {
        if (!cgroups_.paths()) evidence.memory = cgroups_.read_all();
        auto incident = diagnose_kill(evidence, reporter_.allocation());
        if (!incident) continue;
        complete(*incident);
        if (is_late) incident->time.reset();
        if (const auto* task = tasks_.task_of_victim(evidence.record)) {
            incident->task = task->rank;
            if (marks_ && !is_late) incident->mark = marks_->read(task->slot, time);
        }
        reporter_.report(*incident, evidence.memory, may_call);
        last_kill_at_ = Clock::now();
    }
}

void Monitor::look_for_stall(Clock::time_point now) {
    if (const auto found = stalls_.sample(now)) {
        Incident incident = diagnose_stall(found->stall, found->memory);
        complete(incident);
        // A step that has thrashed for this long without a kill has pages that the kernel can reclaim.
        reporter_.report(incident, found->memory, [] { return true; });
    }
    if (stalls_.is_suspicious()) sample_at_ = now + StallDetector::sample_interval;
}

void Monitor::complete(Incident& incident) const {
    incident.where = step_.where;
    incident.time = std::time(nullptr);
}

void Monitor::task_exited(const TaskExit& exit, bool is_last) {
    auto* task = tasks_.find(exit.slot);
    Sign sign = std::max(observer_.read_kernel_log(), observer_.read_alarms());
    if (sign == Sign::none && task != nullptr && observer_.counter_has_risen(task->cgroup)) sign = Sign::here;
    // Only the last exit walks all of the step's cgroups, so that the work for each does not grow with their number.
    if (sign != Sign::none || is_last) look(sign, is_last);
    if (task == nullptr) return;
    task->running = false;
    observer_.remove_task(task->pid);
    reporter_.task_exited(task->rank, exit.wait_status);
}

void Monitor::close(Clock::time_point deadline) {
    std::optional<CgroupMemory> usage;
    if (tasks_.is_empty()) { // The extern step, whose cgroups have gone by now.
        if (observer_.read_kernel_log() == Sign::here) look(Sign::none);
    } else {
        if (const auto& failure = observer_.counter_failure(); failure && cgroups_.paths()) {
            reporter_.log("oomwhy: cannot read the step's counters: " + failure->text());
        }
        if (reporter_.audits_when_healthy()) reporter_.audit(cgroups_.read_limits());
        if (step_.settings.report == ReportMode::always) usage = cgroups_.read_all().step;
    }
    reporter_.close(usage, deadline);
}

} // namespace oomwhy
