#include "monitor.h"

#include "evidence/libcgroup_source.h"
#include "evidence/mark_format.h"

#include <thread>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;

// A page that slurmstepd touches while the victim is still dying makes the kernel choose another.
constexpr Bytes safe_room = Bytes::mib(4);
constexpr auto room_patience = 1s;
constexpr Bytes least_room = Bytes(Reserve::size.count() / 4);

// memory.events changes all the time while file cache fills the limit, so it is left alone for a while after each
// change: briefly if it is the only way to hear of a kill.
constexpr auto events_pause_without_log = 500ms;
constexpr auto pause_while_streaming = 15s;

// When kills follow each other, a look at one can meet the next. So they are looked at together, once they stop.
constexpr auto storm_gap = 2s;
constexpr auto longest_storm_wait = 30s;

enum Slot { kernel_log, notification, step_events, job_events };

bool take_if_due(std::optional<Monitor::Clock::time_point>& timer, Monitor::Clock::time_point now) {
    if (!timer || *timer > now) return false;
    timer.reset();
    return true;
}

std::optional<Membership> membership_in(const Reading<std::string>& text) {
    return text ? parse_membership(*text) : std::nullopt;
}

} // namespace

Monitor::Monitor(const Step& step, Reporter& reporter, Reserve& reserve, const Reading<MarkChannel>& marks,
                 NodeFiles node, const TaskStart& first_task)
    : step_(step), reporter_(reporter), reserve_(reserve), marks_(marks), own_membership_(node.own_membership),
      no_kill_until_(marks::now()) {
    const auto member = membership_in(first_task.membership);
    const auto located = member ? locate_step(*member) : std::nullopt;
    const auto mountinfo = read_file(node.mountinfo);
    const auto mount = member && mountinfo ? find_mount(*mountinfo, *member) : std::nullopt;
    if (located && mount) {
        source_ = open_with_libcgroup(located->version, *mount);
        cgroups_ = *located;
    } else if (!member) {
        cgroups_ = first_task.membership ? Failure{"/proc/PID/cgroup", "no memory controller"}
                                         : first_task.membership.failure();
    } else if (!located) {
        cgroups_ = Failure{"the step", "it has no memory cgroup"};
    } else {
        cgroups_ = mountinfo ? Failure{node.mountinfo, "the memory controller is not mounted"} : mountinfo.failure();
    }
    const auto limit = member && !located ? Reading<Bytes>(Bytes::unlimited()) : cgroups_.failure();
    without_cgroups_.job.limit = without_cgroups_.step.limit = limit;
    without_cgroups_.step.peak = cgroups_.failure();
    observer_.emplace(std::move(node.kernel_log), source_.get(), cgroups_);
}

StepMemory Monitor::read_limits() const {
    if (!cgroups_) return without_cgroups_;
    StepMemory memory;
    memory.step.limit = read_limit(*source_, cgroups_->tasks);
    memory.job.limit = read_limit(*source_, cgroups_->job);
    memory.job.swap_limit = read_swap_limit(*source_, cgroups_->job, memory.job.limit);
    return memory;
}

void Monitor::prepare() {
    const StepMemory limits = read_limits();
    reporter_.set_limits_at_start({limits.job.limit, limits.step.limit});
    if (cgroups_) {
        const auto own = membership_in(read_file(own_membership_));
        headroom_ = Headroom(*source_, *cgroups_, own ? own->path : cgroups_->step);
        for (const auto& limit : {limits.job.limit, limits.step.limit, read_throttle(*source_, cgroups_->tasks)}) {
            if (limit) least_limit_ = std::min(least_limit_, *limit);
        }
    }
    if (!reserve_.is_spent() && headroom_.at_least(safe_room + Reserve::size)) {
        touch_working_memory();
        if (headroom_.is_limited()) reserve_.acquire();
    }
    if (reporter_.audits_when_healthy()) {
        reporter_.ask_for_allocation_if_needed();
        reporter_.audit(limits);
    }
}

void Monitor::add_task(const TaskStart& task) {
    if (!task.slot) return;
    const auto member = membership_in(task.membership);
    tasks_[*task.slot] = {task.rank, task.pid, member ? member->path : ""};
    observer_->add_task(task.pid);
}

Monitor::Descriptors Monitor::descriptors() const {
    const auto events = rearm_events_at_ ? std::array{-1, -1} : observer_->event_descriptors();
    return {{{observer_->kernel_log_descriptor(), POLLIN, 0},
             {observer_->notification_descriptor(), POLLIN, 0},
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
    const bool has_log = polled[kernel_log].fd >= 0;
    if (at_once && (has_log || !rearm_events_at_)) no_kill_until_ = marks::now();
    take_if_due(rearm_events_at_, now);

    Sign sign = polled[kernel_log].revents != 0 ? observer_->read_kernel_log() : Sign::none;
    const bool events_changed = polled[step_events].revents != 0 || polled[job_events].revents != 0;
    if (events_changed || polled[notification].revents != 0) sign = std::max(sign, observer_->read_alarms());
    if (polled[notification].revents != 0 && !has_log) { // It comes before the kill is counted.
        std::this_thread::sleep_for(100ms);
        look_again_at_ = now + storm_gap;
    }
    if (events_changed) {
        const auto pause = is_streaming_ ? pause_while_streaming : StallDetector::sample_interval;
        rearm_events_at_ = now + (has_log ? pause : events_pause_without_log);
        if (!sample_at_ && !stall_reported_) sample_at_ = now + pause;
    }

    look_when_calm(sign, now);
    if (take_if_due(sample_at_, now) && sign == Sign::none && !storm_ends_at_ && !look_again_at_) sample_for_stall(now);
    if (take_if_due(send_comment_at_, now) && headroom_.at_least(safe_room)) reporter_.send_comment();
    if (reporter_.has_unsent_comment() && !send_comment_at_) send_comment_at_ = Clock::now() + 1s;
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

bool Monitor::wait_for_room() {
    for (const auto deadline = Clock::now() + room_patience; !headroom_.at_least(safe_room);) {
        if (headroom_.tasks_are_gone()) reserve_.release_all();
        if (reserve_.is_spent()) return true;
        if (Clock::now() > deadline) return false;
        std::this_thread::sleep_for(5ms);
    }
    return true;
}

// True if the job leaves the room alone.
bool Monitor::spend_reserve_for_room() {
    reserve_.release_half();
    std::this_thread::sleep_for(100ms);
    return headroom_.at_least(least_room);
}

void Monitor::look(Sign sign) {
    const KillTime time = {no_kill_until_, marks::now()};
    bool has_room = sign == Sign::none || wait_for_room();
    if (!has_room && sign == Sign::nearby) return; // Another step's affair.
    if (!has_room) has_room = spend_reserve_for_room();

    const bool is_late = std::exchange(storm_ends_at_, std::nullopt).has_value();
    for (KillEvidence& evidence : observer_->take_kills(Clock::now())) {
        if (!cgroups_) evidence.memory = without_cgroups_;
        auto incident = diagnose_kill(evidence, reporter_.allocation());
        if (!incident) continue;
        complete(*incident);
        if (is_late) incident->time.reset();
        if (const auto slot = slot_of_victim(evidence.record)) {
            incident->task = tasks_.at(*slot).rank;
            if (marks_ && !is_late) incident->mark = marks_->read(*slot, time);
        }
        reporter_.report(*incident, evidence.memory, has_room);
        last_kill_at_ = Clock::now();
    }
}

void Monitor::sample_for_stall(Clock::time_point now) {
    // A job that streams files ends here, having opened nothing.
    is_streaming_ = headroom_.unreclaimable() < least_limit_.percent(50);
    if (!cgroups_ || is_streaming_) {
        stall_ = {};
        return;
    }
    if (!headroom_.at_least(least_room)) reserve_.release_half();
    const StepMemory memory = read_step_memory(*source_, *cgroups_);
    if (const auto stall = stall_.add_sample(now, memory, read_pressure(*source_, cgroups_->tasks))) {
        Incident incident = diagnose_stall(*stall, memory);
        complete(incident);
        stall_reported_ = true;
        // A step that has thrashed for this long without a kill has pages that the kernel can reclaim.
        reporter_.report(incident, memory, true);
    } else if (stall_.is_suspicious()) {
        sample_at_ = now + StallDetector::sample_interval;
    }
}

void Monitor::complete(Incident& incident) const {
    incident.where = step_.where;
    incident.time = std::time(nullptr);
}

std::optional<std::uint32_t> Monitor::slot_of_victim(const Reading<KernelKill>& record) const {
    if (tasks_.size() == 1 && step_.task_count == 1) return tasks_.begin()->first;
    if (!record) return std::nullopt;
    std::optional<std::uint32_t> by_cgroup;
    std::size_t sharing = 0; // Tasks have cgroups of their own only with some of Slurm's plugins.
    for (const auto& [slot, task] : tasks_) {
        if (task.running && task.pid == record->pid) return slot;
        if (!is_within(record->victim_cgroup, task.cgroup)) continue;
        by_cgroup = slot;
        ++sharing;
    }
    return sharing == 1 ? by_cgroup : std::nullopt;
}

void Monitor::task_exited(const TaskExit& exit, bool is_last) {
    const auto task = tasks_.find(exit.slot);
    const bool is_known = task != tasks_.end();
    Sign sign = std::max(observer_->read_kernel_log(), observer_->read_alarms());
    if (sign == Sign::none && is_known && observer_->counter_has_risen(task->second.cgroup)) sign = Sign::here;
    // Only the last exit walks all of the step's cgroups, so that the work for each does not grow with their number.
    if (sign != Sign::none || is_last) look(sign);
    if (!is_known) return;
    task->second.running = false;
    observer_->remove_task(task->second.pid);
    reporter_.task_exited(task->second.rank, exit.wait_status);
}

void Monitor::close(Clock::time_point deadline) {
    std::optional<CgroupMemory> usage;
    if (tasks_.empty()) { // The extern step, whose cgroups have gone by now.
        if (observer_->read_kernel_log() == Sign::here) look(Sign::none);
    } else {
        if (const auto& failure = observer_->counter_failure(); failure && cgroups_) {
            reporter_.log("oomwhy: cannot read the step's counters: " + failure->text());
        }
        if (reporter_.audits_when_healthy()) reporter_.audit(read_limits());
        if (step_.settings.report == ReportMode::always) {
            usage = cgroups_ ? read_memory(*source_, cgroups_->tasks) : without_cgroups_.step;
        }
    }
    reporter_.close(usage, deadline);
}

} // namespace oomwhy
