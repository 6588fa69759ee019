#include "simulated_step.h"

#include "watch/reserve.h"

#include <algorithm>

namespace oomwhy::test {
namespace {

using Action = Pacing::Action;
using News = Pacing::News;

class Simulation {
public:
    explicit Simulation(const Scenario& scenario) : scenario_(scenario), pacing_(scenario.setup, Time()) {
        for (const auto& [times, news] :
             {std::pair(&scenario.kills, News::kill_here), std::pair(&scenario.kills_nearby, News::kill_nearby),
              std::pair(&scenario.limit_touches, News::limit_touched)}) {
            for (const Time time : *times) {
                if (time <= scenario.end) coming_.emplace(time, news);
            }
        }
        coming_.emplace(scenario.end, News::step_ending);
    }

    Trace run() {
        for (int rounds_without_time = 0; !is_finished_ && trace_.broken_promises.empty();) {
            const auto due = pacing_.wake_at();
            expect(due || !coming_.empty(), "it never finishes");
            const bool has_news = !coming_.empty() && (!due || coming_.begin()->first <= std::max(*due, now_));
            const Time next = std::max(now_, has_news ? coming_.begin()->first : due.value_or(now_));
            rounds_without_time = next > now_ ? 0 : rounds_without_time + 1;
            expect(rounds_without_time < 100, "it spins");
            trace_.wakes += next > now_ ? 1U : 0U;
            now_ = next;
            has_news ? hear(coming_.extract(coming_.begin()).mapped()) : act();
        }
        expect(kills_seen_ == kills_ && reports_ == (kills_ > 0 ? 1 : 0), "a kill was not explained once");
        expect(trace_.finished - scenario_.end <= std::chrono::seconds(5), "the step's end was held");
        return trace_;
    }

private:
    void expect(bool holds, const char* otherwise) {
        if (!holds) trace_.broken_promises.push_back(otherwise + (" at " + std::to_string(now_.count()) + " ms"));
    }

    Bytes free() const {
        const auto& usage = scenario_.usage;
        const auto after = usage.lower_bound(now_);
        Bytes used = usage.empty() ? Bytes() : after == usage.end() ? usage.rbegin()->second : after->second;
        if (after != usage.begin() && after != usage.end()) {
            const auto before = std::prev(after);
            const double share = 100.0 * static_cast<double>((now_ - before->first).count()) /
                                 static_cast<double>((after->first - before->first).count());
            used = before->second.percent(100 - share) + after->second.percent(share);
        }
        const bool has_half = has_released_half_ && !scenario_.job_takes_freed_room;
        return scenario_.limit - used + (has_ended_ ? Reserve::size / 2 : Bytes()) +
               (has_half ? Reserve::size / 2 : Bytes());
    }

    void hear(News news) {
        if (news == News::kill_here) {
            ++kills_;
            last_kill_ = now_;
        }
        has_ended_ = has_ended_ || news == News::step_ending;
        is_calling_ = is_calling_ && news != News::controller_answered && news != News::controller_done;
        pacing_.on(news, now_);
    }

    void call(News reply) {
        // What the reserve was given back for is finished, short of another kill.
        const bool goes_on_in_reserve = reply == News::controller_done && has_released_half_;
        expect(free() >= Pacing::least_room || goes_on_in_reserve, "a call without room");
        expect(has_ended_ || kills_seen_ == kills_, "a call beside a kill that has not been looked at");
        expect(!has_ended_ || now_ <= scenario_.end + durations::last_call, "a call just before slurmstepd exits");
        expect(!std::exchange(is_calling_, true), "two calls at once");
        coming_.emplace(now_ + scenario_.call_time, reply);
    }

    void act() {
        const bool lingers = kills_seen_ < kills_ && now_ < last_kill_ + scenario_.victim_lingers;
        const auto action = pacing_.next(now_, {pacing_.needs_headroom(now_) ? Headroom{free()} : Headroom(), lingers,
                                                scenario_.output_is_blocked && reports_ > 0});
        if (!action) return;
        trace_.actions.emplace_back(now_, *action);
        switch (*action) {
        case Action::release_half_reserve: has_released_half_ = true; break;
        case Action::look:
            expect(free() >= Pacing::safe_room || has_released_half_, "a look without room");
            pacing_.on_look_delay(scenario_.look_delay);
            [[fallthrough]];
        case Action::final_look:
            if (kills_seen_ < kills_) pacing_.on(News::kill_found, now_);
            if (std::exchange(kills_seen_, kills_) == 0 && kills_ > 0) pacing_.on(News::report_needs_controller, now_);
            break;
        case Action::print_report: ++reports_; break;
        case Action::ask_controller: call(News::controller_answered); break;
        case Action::use_answer:
            call(News::controller_done);
            trace_.updates.push_back(now_);
            expect(trace_.updates.size() == 1, "a second update");
            break;
        case Action::sample_memory_and_processes:
            expect(free() >= Pacing::safe_room, "files opened without room");
            break;
        case Action::close: expect(reports_ > 0 || kills_ == 0, "the closing lines before the report"); break;
        case Action::finish:
            is_finished_ = true;
            trace_.finished = now_;
            break;
        default: break;
        }
    }

    const Scenario& scenario_;
    Pacing pacing_;
    std::multimap<Time, News> coming_;
    Trace trace_;
    Time now_{}, last_kill_{};
    int kills_ = 0, kills_seen_ = 0, reports_ = 0;
    bool has_released_half_ = false, has_ended_ = false, is_calling_ = false, is_finished_ = false;
};

} // namespace

std::vector<Time> Trace::times_of(Pacing::Action action) const {
    std::vector<Time> times;
    for (const auto& [time, taken] : actions) {
        if (taken == action) times.push_back(time);
    }
    return times;
}

Trace simulate(const Scenario& scenario) {
    return Simulation(scenario).run();
}

} // namespace oomwhy::test
