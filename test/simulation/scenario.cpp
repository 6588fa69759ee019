#include "scenario.h"

#include <random>

namespace oomwhy::test {

using namespace std::chrono_literals;

Scenario::Scenario(unsigned seed) {
    std::mt19937 random(seed);
    const auto one_in = [&](unsigned count) { return random() % count == 0; };
    const auto up_to = [&](Time most) { return Time(static_cast<Time::rep>(random()) % (most.count() + 1)); };
    // Short times are as likely as long ones.
    const auto some = [&](Time most) { return up_to(most / (1 << random() % 10)); };
    const auto span = [&](Time longest) {
        const Time from = one_in(2) ? up_to(end) : std::max(end - some(5s), Time());
        return Span{from, from + up_to(longest)};
    };

    is_batch = !one_in(3);
    asks_for_retries = is_batch && one_in(2);
    keeps_comment = !one_in(8);
    first_comment = one_in(2) ? "mine" : "";
    end = 16s;
    for (auto count = one_in(6) ? 0 : 1 + random() % 4; count > 0; --count) kills.push_back(end += some(40s));
    end += 1ms + some(60s);
    for (const Time kill : kills) {
        if (const Time reaction = kill + some(3s); one_in(2) && reaction < end) own_comments.push_back(reaction);
    }
    if (one_in(6)) own_comments.push_back(1s + up_to(end - 2s));
    how = one_in(2) ? End::fails : static_cast<End>(random() % (is_batch ? 5 : 3));
    wait = static_cast<Wait>(random() % 4);

    controller_latency = 1ms + (one_in(5) ? some(4s) : up_to(50ms));
    accounting_lag = some(8s);
    if (one_in(5)) budget_wait = some(12s);
    write_time = one_in(8) ? some(60s) : up_to(20ms);
    read_time = one_in(4) ? (one_in(3) ? 1h : 3s) : up_to(20ms);
    if (one_in(5)) controller_away = span(60s);
    if (one_in(4)) accounting_away = span(90s);
    if (one_in(4)) watcher_held = span(40s);
    applies_unanswered_requests = one_in(2);
    is_at_max_mem_per_cpu = one_in(4);
    if (one_in(15)) {
        watcher_dies = end - some(10s);
    } else if (one_in(20)) {
        slurmstepd_dies = end;
    }
    is_lowered = asks_for_retries && !is_at_max_mem_per_cpu && one_in(3);
    is_learner = is_lowered && one_in(2);
}

bool Scenario::is_calm() const {
    return controller_latency < 100ms && budget_wait < 1s && write_time < 100ms && read_time <= 3s &&
           controller_away.is_empty() && watcher_held.is_empty() && !watcher_dies && !slurmstepd_dies;
}

} // namespace oomwhy::test
