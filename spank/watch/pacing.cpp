#include "watch/pacing.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace oomwhy {
namespace {

using namespace durations;
using Action = Pacing::Action;

// The kernel's report of a kill has some 100 records, and one for each process. Reading more than this costs a
// healthy job more than 1% of a core where a record takes 100 us.
constexpr Time::rep log_burst = 300;
constexpr Time log_record_time = log_pause / 25;
constexpr int terminal_burst = 5;
constexpr int samples_in_age = 20;
// Starting a program takes the CPU time of a few looks.
constexpr int looks_in_program_start = 5;

bool is_due(const std::optional<Time>& due, Time now) {
    return due && *due <= now;
}

bool take_if_due(std::optional<Time>& due, Time now) {
    return is_due(due, now) && std::exchange(due, std::nullopt);
}

} // namespace

bool Pacing::RoomWait::take_pause() {
    if (paused_ >= longest_room_wait) return false;
    paused_ += room_check;
    return true;
}

Pacing::Pacing(Setup setup, Time now) : setup_(setup) {
    if (setup.keeps_history) history_due_ = now + first_sample;
}

// ---- What has happened

void Pacing::on(News news, Time now) {
    switch (news) {
    case News::kill_here: on_kill_here(now); break;
    case News::oom_notice:
        log_debt_ = {}; // The kernel's report is about to come.
        log_due_.reset();
        last_notice_ = now;
        if (!setup_.has_kernel_log) on_kill_here(now + kill_after_notice);
        [[fallthrough]];
    case News::kill_nearby: // Another step's kills can be a storm too.
        if (!second_look_due_) second_look_wanted_since_ = now;
        second_look_due_ = std::min(now + storm_gap, second_look_wanted_since_ + longest_storm_wait);
        break;
    case News::limit_touched: {
        const Time pause = is_streaming_ ? streaming_pause : stall_interval;
        events_due_ = now + (setup_.has_kernel_log ? pause : events_pause_without_log);
        if (stall_due_ || has_found_stall_) break;
        stall_due_ = now + pause;
        was_full_for_stall_ = false;
        break;
    }
    case News::kill_found:
        last_kill_ = now;
        can_reclaim_ = false;
        stall_due_.reset(); // This is why the limit was touched. A stall will touch it again.
        break;
    case News::stall_suspected: stall_due_ = now + stall_interval; break;
    case News::stall_found: has_found_stall_ = can_reclaim_ = works_in_reserve_ = true; break;
    case News::report_ready: report_due_ = report_due_.value_or(now); break;
    case News::report_needs_controller:
        put_off_report(now + longest_report_wait);
        want_call(now);
        break;
    case News::needs_controller: want_call(now); break;
    case News::controller_answered:
        call_ = Call::answered;
        call_due_ = now;
        if (!wants_call_) hasten_report(now);
        break;
    case News::controller_done:
        call_ = Call::idle;
        if (wants_call_) call_due_ = now;
        if (ending_due_) ending_due_ = now;
        break;
    case News::step_ending:
        if (ending_ != Ending::not_yet) break;
        ending_ = Ending::looking;
        ended_at_ = now;
        ending_due_ = now;
        reserve_is_released_ = true; // By the hook, which needs the room itself.
        look_was_late_ = is_late_look_ || !look_due_;
        look_due_ = second_look_due_ = stall_due_ = history_due_ = log_due_ = std::nullopt;
        if (wants_call_ && call_ == Call::idle && (!has_had_turn_ || !call_due_)) call_due_ = now;
        break;
    }
}

void Pacing::on_kill_here(Time now) {
    if (ending_ != Ending::not_yet) return;
    watching_since_.reset();
    may_call_in_reserve_ = false;
    if (last_kill_ && (is_late_look_ || now < *last_kill_ + storm_gap)) {
        is_late_look_ = true;
        look_due_ = std::min(now + storm_gap, *last_kill_ + longest_storm_wait);
        // The cgroup has not been seen to stay full until then.
        if (*look_due_ > now) look_wait_ = {};
        hasten_report(now); // There will be no call to wait for.
    } else if (!look_due_) {
        look_due_ = now;
    }
}

void Pacing::on_look_delay(Time delay) {
    growth_watch_ = std::clamp(looks_in_program_start * delay, growth_watch_, longest_growth_watch);
}

void Pacing::hasten_report(Time latest) {
    if (report_due_) report_due_ = std::min(*report_due_, latest);
}

void Pacing::put_off_report(Time due) {
    report_due_ = due;
    report_wait_ = {};
}

void Pacing::want_call(Time now) {
    wants_call_ = true;
    call_delay_ = first_call_delay;
    if (call_ == Call::idle && !(has_had_turn_ && call_due_)) call_due_ = now;
}

// ---- What to do

std::optional<Time> Pacing::wake_at() const {
    std::optional<Time> first;
    for (const auto& due : {look_due_, second_look_due_, report_due_, call_due_, events_due_, stall_due_, history_due_,
                            log_due_, ending_due_}) {
        if (due && (!first || *due < *first)) first = due;
    }
    return first;
}

bool Pacing::needs_headroom(Time now) const {
    const auto dues = {look_due_, second_look_due_, report_due_, call_due_, stall_due_, history_due_};
    return std::any_of(dues.begin(), dues.end(), [now](const auto& due) { return is_due(due, now); });
}

std::optional<Action> Pacing::next(Time now, const Conditions& conditions) {
    const auto action = choose(now, conditions);
    const bool opens_files =
        action == Action::look || action == Action::sample_for_stall || action == Action::sample_memory_and_processes;
    under_way_.keeps_to_room = opens_files && conditions.headroom.free >= safe_room;
    return action;
}

std::optional<Time> Pacing::pause_in_action(bool has_room_to_go_on) {
    if (has_room_to_go_on) {
        under_way_.wait = {};
        return std::nullopt;
    }
    under_way_.keeps_to_room = under_way_.keeps_to_room && under_way_.wait.take_pause();
    if (!under_way_.keeps_to_room) return std::nullopt;
    under_way_.has_paused = true;
    return room_check;
}

std::optional<Action> Pacing::choose(Time now, const Conditions& conditions) {
    const Headroom& headroom = conditions.headroom;
    if (needs_headroom(now) && headroom.free >= safe_room) works_in_reserve_ = false;
    if (headroom.tasks_are_gone && !has_room(headroom)) {
        reserve_is_released_ = true;
        return Action::release_reserve;
    }
    if (const auto action = next_of_ending(now, conditions)) return action;
    if (const auto action = next_look(now, conditions)) return action;
    // In a full cgroup the report goes first: the call may be the end of slurmstepd.
    if (is_due(call_due_, now) && headroom.free < safe_room && !can_reclaim_) hasten_report(now);
    if (!is_due(report_due_, now) || call_ == Call::answered) {
        if (const auto action = next_call(now, headroom)) return action;
    }
    if (is_due(report_due_, now)) {
        const auto action = when_there_is_room(Action::print_report, report_due_, report_wait_, now, {headroom});
        if (report_due_ && is_due(call_due_, now)) call_due_ = report_due_;
        if (action) return action;
    }
    take_if_due(events_due_, now);
    if (take_if_due(log_due_, now)) return Action::resume_log;
    return next_sample(now, headroom);
}

// Waits for a victim's memory to come back. Where it does not, half of the reserve has to do.
std::optional<Action> Pacing::when_there_is_room(Action action, std::optional<Time>& due, RoomWait& wait, Time now,
                                                 const Conditions& conditions) {
    const bool is_full = !has_room(conditions.headroom) && !(works_in_reserve_ && action == Action::print_report);
    if ((is_full || conditions.kill_is_under_way) && wait.take_pause()) {
        due = now + room_check;
        return std::nullopt;
    }
    works_in_reserve_ = works_in_reserve_ || is_full;
    if (is_full && !std::exchange(half_is_released_, true)) {
        due = now + reserve_watch;
        return Action::release_half_reserve;
    }
    // Before the look, whose first page makes the kernel set the rest of that room aside, so that it seems taken.
    if (action == Action::look) may_call_in_reserve_ = is_full && conditions.headroom.free >= least_room;
    wait = {};
    due.reset();
    return action;
}

std::optional<Action> Pacing::next_look(Time now, const Conditions& conditions) {
    // The reserve is never spent on what may be another's affair.
    if (take_if_due(second_look_due_, now) && !look_due_ && has_room(conditions.headroom)) {
        is_late_look_ = true;
        look_due_ = now;
    }
    if (!is_due(look_due_, now)) return std::nullopt;
    const auto action = when_there_is_room(Action::look, look_due_, look_wait_, now, conditions);
    if (action == Action::look) {
        look_was_late_ = std::exchange(is_late_look_, false);
        watching_since_ = now;
        most_free_ = conditions.headroom.free;
        if (wants_call_ && call_ == Call::idle) call_due_ = call_due_.value_or(now);
    }
    return action;
}

std::optional<Action> Pacing::next_call(Time now, const Headroom& headroom) {
    if (!take_if_due(call_due_, now)) return std::nullopt;
    if (ending_ == Ending::looking) {
        call_due_ = now + room_check;
        return std::nullopt;
    }
    const bool is_too_late = ending_ != Ending::not_yet && now > ended_at_ + last_call;
    if (call_ == Call::answered) {
        const bool has_least_room = reserve_is_released_ || can_reclaim_ ||
                                    std::exchange(may_call_in_reserve_, false) || headroom.free >= least_room;
        call_ = !look_due_ && has_least_room && !is_too_late ? Call::updating : Call::idle;
        if (call_ == Call::updating) return Action::use_answer;
        wants_call_ = true; // The comment may change meanwhile, so it has to be read again.
    }
    if (is_too_late) wants_call_ = false;
    if (look_due_ || !wants_call_) return std::nullopt; // The look will bring it up again.

    switch (room_for_call(now, headroom)) {
    case Room::not_yet: call_due_ = now + 2 * room_check; return std::nullopt;
    case Room::no:
        call_due_ = now + call_delay_;
        call_delay_ = std::min(2 * call_delay_, longest_call_delay);
        has_had_turn_ = false;
        watching_since_.reset();
        hasten_report(now);
        return std::nullopt;
    case Room::yes: break;
    }
    watching_since_.reset();
    if (!has_had_turn_ && turn() > Time()) {
        has_had_turn_ = true;
        may_call_in_reserve_ = false; // It will be too long ago.
        call_due_ = now + turn();
        if (report_due_) put_off_report(*report_due_ + turn());
        return std::nullopt;
    }
    call_ = Call::asking;
    wants_call_ = has_had_turn_ = false;
    return Action::ask_controller;
}

Pacing::Room Pacing::room_for_call(Time now, const Headroom& headroom) {
    if (reserve_is_released_ || can_reclaim_ || headroom.tasks_are_gone || headroom.free >= ample_room)
        return Room::yes;
    if (may_call_in_reserve_) return Room::yes;
    if (!last_kill_) return headroom.free >= safe_room ? Room::yes : Room::no;
    if (!watching_since_ || now > *watching_since_ + 2 * growth_watch_) {
        watching_since_ = now;
        most_free_ = headroom.free;
    }
    const bool has_watched = now >= *watching_since_ + growth_watch_;
    most_free_ = std::max(most_free_, headroom.free);
    const Bytes growth_during_call = (most_free_ - headroom.free) * (slow_call / growth_watch);
    if (headroom.free < safe_room + growth_during_call) return Room::no;
    return has_watched ? Room::yes : Room::not_yet;
}

Time Pacing::turn() const {
    if (setup_.node_count <= most_nodes_of_narrow_step) return {};
    const double index = setup_.node_index;
    const double count = setup_.node_count;
    return std::chrono::duration_cast<Time>(first_turns * (std::log1p(index) / std::log(count)) +
                                            other_turns * (index / count));
}

std::optional<Action> Pacing::next_sample(Time now, const Headroom& headroom) {
    const bool is_calm = !look_due_ && !second_look_due_ && (!last_kill_ || now >= *last_kill_ + storm_gap);
    if (is_due(stall_due_, now)) {
        is_streaming_ = headroom.used < setup_.least_limit / 2 && headroom.used;
        const bool samples = is_calm && !is_streaming_;
        // A job that is near its limit may be just about to be killed. One that stalls will still be there.
        const bool is_full = samples && headroom.free < safe_room;
        if (!std::exchange(was_full_for_stall_, is_full) && is_full) {
            stall_due_ = now + longest_room_wait;
            return std::nullopt;
        }
        if (samples && headroom.free < least_room && !std::exchange(half_is_released_, true))
            return Action::release_half_reserve;
        stall_due_.reset();
        if (samples) return Action::sample_for_stall;
        if (is_streaming_) return Action::forget_stall_samples;
    }
    if (!is_due(history_due_, now)) return std::nullopt;
    history_due_ = now + std::clamp(now / samples_in_age, shortest_sample_interval, longest_sample_interval);
    if (look_due_) return std::nullopt;
    // The processes' files have to be opened, which the job is charged for.
    const bool may_open = (!last_kill_ || now >= *last_kill_ + storm_gap) && headroom.free >= safe_room * 2;
    return may_open ? Action::sample_memory_and_processes : Action::sample_memory;
}

std::optional<Action> Pacing::next_of_ending(Time now, const Conditions& conditions) {
    if (!is_due(ending_due_, now)) return std::nullopt;
    const Time since_end = now - ended_at_;
    if (ending_ == Ending::looking && (!conditions.kill_is_under_way || since_end >= longest_room_wait)) {
        ending_ = Ending::reporting;
        return Action::final_look;
    }
    if (ending_ == Ending::reporting) hasten_report(ended_at_ + last_call);
    if (ending_ == Ending::reporting && !report_due_) {
        ending_ = Ending::closed;
        return Action::close;
    }
    const bool is_busy =
        wants_call_ || call_ != Call::idle || (conditions.output_is_blocked && since_end < longest_blocked_output);
    if (ending_ == Ending::closed && (!is_busy || since_end >= longest_end - end_margin)) {
        ending_due_.reset();
        return Action::finish;
    }
    ending_due_ = now + room_check;
    return std::nullopt;
}

// ---- Allowances

std::size_t Pacing::log_allowance(Time now) const {
    const Time::rep spent = std::max(log_debt_ - now, Time()) / log_record_time;
    return log_due_ ? 0 : static_cast<std::size_t>(std::max<Time::rep>(log_burst - spent, 1));
}

void Pacing::on_log_records(std::size_t count, Time now) {
    if (count >= log_allowance(now) && !log_due_) log_due_ = now + log_pause;
    log_debt_ = std::min(std::max(log_debt_, now) + log_record_time * static_cast<Time::rep>(count),
                         now + log_record_time * log_burst);
}

bool Pacing::may_tell_terminal(Time now) {
    const Time debt = std::max(terminal_debt_, now) + terminal_interval;
    if (debt > now + terminal_burst * terminal_interval) return false;
    terminal_debt_ = debt;
    return true;
}

} // namespace oomwhy
