// Pacing against a simulated job and controller, on a clock that the test moves.
#include "simulated_step.h"
#include "support.h"

#include <algorithm>
#include <random>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;
using Action = Pacing::Action;

namespace {

// A program that takes 100 MiB a second until it is killed, and whose memory is back 20 ms later.
Time overrun(Scenario& scenario, Time start) {
    const Time kill = start + Time(scenario.limit.count() / Bytes::kib(100).count());
    scenario.usage.insert(
        {{start, Bytes::mib(1)}, {kill, scenario.limit}, {kill + 20ms, scenario.limit}, {kill + 21ms, Bytes::mib(1)}});
    scenario.kills.push_back(kill);
    return kill + 30ms;
}

Scenario one_kill() {
    Scenario scenario;
    overrun(scenario, 0ms);
    return scenario;
}

Scenario storm(int kills) {
    Scenario scenario;
    scenario.limit = Bytes::mib(40);
    for (Time time = 0ms; kills-- > 0; scenario.end = time) time = overrun(scenario, time);
    return scenario;
}

Scenario full_tmpfs() {
    Scenario scenario = one_kill();
    scenario.usage.erase(std::prev(scenario.usage.end()));
    return scenario;
}

Trace run(const Scenario& scenario) {
    Trace trace = simulate(scenario);
    REQUIRE(trace.broken_promises == std::vector<std::string>());
    return trace;
}

} // namespace

TEST_CASE("a healthy step never wakes without a history, and ever more seldom with one") {
    Scenario scenario;
    scenario.end = 2h;
    CHECK(run(scenario).wakes == 1);

    scenario.setup.keeps_history = true;
    const Trace trace = run(scenario);
    const std::vector<Time> samples = trace.times_of(Action::sample_memory_and_processes);
    CHECK(trace.wakes == samples.size() + 1);
    REQUIRE(samples.size() > 200);
    for (std::size_t index = 1; index < samples.size(); ++index) {
        CHECK(samples[index] - samples[index - 1] >= (samples[index - 1] >= 10min ? 30s : 1s));
    }
    CHECK(trace.times_of(Action::ask_controller).empty());
    CHECK(trace.finished == scenario.end);
}

TEST_CASE("a kill is looked at when its memory is back, and reported with the controller's answer") {
    const Scenario scenario = one_kill();
    const Trace trace = run(scenario);
    const Time kill = scenario.kills[0];
    CHECK(trace.times_of(Action::look) == std::vector{kill + 30ms});
    CHECK(trace.times_of(Action::ask_controller) == std::vector{kill + 230ms});
    CHECK(trace.times_of(Action::print_report) == std::vector{kill + 230ms + scenario.call_time});
    CHECK(trace.updates.size() == 1);
    CHECK(trace.times_of(Action::release_half_reserve).empty());
}

TEST_CASE("with gibibytes free, the controller is called at once") {
    Scenario scenario;
    scenario.limit = Bytes::gib(8);
    scenario.end = overrun(scenario, 0ms) + 1min;
    const Trace trace = run(scenario);
    CHECK(trace.times_of(Action::ask_controller) == trace.times_of(Action::look));
}

TEST_CASE("a storm is reported at its first kill, and otherwise left alone until it stops") {
    Scenario scenario = storm(25);
    const Time last_kill = scenario.kills.back();
    scenario.end += 1min;
    const Trace trace = run(scenario);
    CHECK(trace.times_of(Action::print_report).at(0) < scenario.kills[1]);
    CHECK(trace.times_of(Action::look) == std::vector{scenario.kills[0] + 30ms, last_kill + 2s});
    CHECK(trace.updates.at(0) > last_kill + 2s);
    CHECK(trace.updates.at(0) < last_kill + 3s);
}

TEST_CASE("a storm that does not stop is looked at twice a minute") {
    const Scenario scenario = storm(300);
    CHECK(run(scenario).times_of(Action::look).size() == static_cast<std::size_t>(1 + scenario.end / 30s));
}

TEST_CASE("in a full tmpfs the report goes out on half of the reserve, before any call") {
    Scenario scenario = full_tmpfs();
    scenario.job_takes_freed_room = GENERATE(false, true);
    const Trace trace = run(scenario);
    const Time gave_up = scenario.kills[0] + 1s;
    CHECK(trace.times_of(Action::release_half_reserve) == std::vector{gave_up});
    CHECK(trace.times_of(Action::print_report) == std::vector{gave_up + 100ms});
    CHECK(trace.times_of(Action::ask_controller) ==
          std::vector{scenario.job_takes_freed_room ? scenario.end : gave_up + 100ms});
    CHECK(trace.actions.at(2).second == Action::print_report);
    CHECK(trace.updates.size() == 1);
}

TEST_CASE("another's kills do not spend the reserve of a step that is near its limit") {
    Scenario scenario;
    scenario.usage = {{0ms, scenario.limit - Bytes::mib(1)}};
    for (Time time = 1s; time < 20s; time += 100ms) scenario.kills_nearby.push_back(time);
    const Trace trace = run(scenario);
    CHECK(trace.times_of(Action::release_half_reserve).empty());
    CHECK(trace.times_of(Action::look).empty());
}

TEST_CASE("a frozen controller delays the report by a second, and the step's end by less than five") {
    Scenario scenario = one_kill();
    scenario.call_time = 1h;
    const Trace trace = run(scenario);
    CHECK(trace.times_of(Action::print_report) == std::vector{trace.times_of(Action::look).at(0) + 1s});
    CHECK(trace.finished == scenario.end + 4400ms);
    CHECK(trace.updates.empty());
}

TEST_CASE("a blocked stderr holds the step's end for a second") {
    Scenario scenario = one_kill();
    scenario.output_is_blocked = true;
    CHECK(run(scenario).finished == scenario.end + 1s);
}

TEST_CASE("the step may end at any point") {
    for (Scenario scenario : {one_kill(), storm(4), full_tmpfs()}) {
        for (const Time call_time : {50ms, 900ms, 3'600'000ms}) {
            scenario.call_time = call_time;
            for (scenario.end = 0ms; scenario.end < 5s; scenario.end += 7ms) {
                INFO(scenario.end.count() << " ms, with calls of " << call_time.count());
                const bool gets_comment = scenario.end >= scenario.kills[0] && call_time < 1s;
                REQUIRE(run(scenario).updates.size() == (gets_comment ? 1 : 0));
            }
        }
    }
}

TEST_CASE("the promises hold for events in any order") {
    for (unsigned seed = 1; seed <= 1500; ++seed) {
        std::minstd_rand random(seed); // A failure must repeat.
        const auto up_to = [&random](Time most) { return Time(random() % static_cast<std::uint64_t>(most.count())); };
        const Time span = random() % 4 == 0 ? 60s : 6s;
        Scenario scenario;
        scenario.end = up_to(span);
        scenario.call_time = random() % 5 == 0 ? 1h : up_to(1500ms) + 1ms;
        scenario.job_takes_freed_room = random() % 2 == 0;
        scenario.output_is_blocked = random() % 8 == 0;
        scenario.victim_lingers = up_to(random() % 4 == 0 ? 3s : 1ms);
        scenario.setup = {static_cast<std::uint32_t>(random() % 3 * 4), random() % 3 == 0 ? 9U : 1U, random() % 4 != 0,
                          random() % 2 == 0};
        for (auto count = random() % 20; count > 0; --count) {
            const std::array sizes = {Bytes::mib(1), Bytes::mib(60), scenario.limit - Bytes::mib(2), scenario.limit};
            scenario.usage[up_to(span)] = sizes[random() % sizes.size()];
        }
        for (auto* times : {&scenario.kills, &scenario.kills_nearby, &scenario.limit_touches}) {
            for (auto count = random() % 6; count > 0; --count) times->push_back(up_to(span));
        }
        scenario.look_delay = up_to(random() % 4 == 0 ? 2s : 1ms);
        INFO("seed " << seed);
        run(scenario);
    }
}

TEST_CASE("a noisy kernel log is read at a few dozen records a second") {
    Pacing pacing({}, 0ms);
    std::size_t records = 0;
    for (Time now = 0ms; now < 60s; now += 1ms) {
        if (pacing.wake_at() == now) CHECK(pacing.next(now, {}) == Action::resume_log);
        const std::size_t count = std::min<std::size_t>(pacing.log_allowance(now), 10);
        if (count > 0) pacing.on_log_records(count, now);
        records += count;
    }
    CHECK(records <= 300 + 60 * 26);
    pacing.on(Pacing::News::oom_notice, 60s);
    CHECK(pacing.log_allowance(60s) == 300);
}

TEST_CASE("a terminal hears of five further kills, and then of one in five seconds") {
    Pacing pacing({}, 0ms);
    int told = 0;
    for (Time now = 1min; now < 1min + 21s; now += 100ms) told += pacing.may_tell_terminal(now) ? 1 : 0;
    CHECK(told == 5 + 4);
}

// docs/cost.md has these figures.
TEST_CASE("10,000 nodes that all have a kill make a few updates") {
    constexpr std::uint32_t node_count = 10'000;
    const auto [spread, ends] = GENERATE(std::pair(1ms, true), std::pair(1ms, false), std::pair(1000ms, true));
    std::minstd_rand random(1);
    std::vector<Time> look_ups;
    for (std::uint32_t node = 0; node < node_count; ++node) {
        Scenario scenario;
        const Time after_kill = overrun(scenario, Time(random() % static_cast<std::uint64_t>(spread.count())));
        scenario.end = ends ? after_kill : after_kill + 4s;
        scenario.setup = {node, node_count};
        look_ups.push_back(run(scenario).times_of(Action::ask_controller).at(0));
    }
    std::sort(look_ups.begin(), look_ups.end());
    const auto count_within = [&](std::size_t first, Time span) {
        return std::lower_bound(look_ups.begin(), look_ups.end(), look_ups[first] + span) - look_ups.begin() -
               static_cast<std::ptrdiff_t>(first);
    };
    // A node updates unless its look-up finds the first node's record, which takes six calls of 15 ms to write.
    CHECK(count_within(0, 90ms) <= 20);
    std::ptrdiff_t most_in_a_second = 0;
    for (std::size_t first = 0; first < node_count; ++first)
        most_in_a_second = std::max(most_in_a_second, count_within(first, 1s));
    CHECK(most_in_a_second <= 6100);
}

TEST_CASE("a look pauses each time that its room is taken, but only once for a cgroup that stays full") {
    Pacing pacing({}, 0ms);
    pacing.on(Pacing::News::kill_here, 0ms);
    REQUIRE(pacing.next(0ms, {{mib(30)}}) == Action::look);
    CHECK(!pacing.pause_in_action(true));
    CHECK(!pacing.action_has_paused());
    CHECK(pacing.pause_in_action(false) == durations::room_check);
    CHECK(!pacing.pause_in_action(true));
    CHECK(pacing.action_has_paused());

    Time paused{};
    while (const auto pause = pacing.pause_in_action(false)) {
        paused += *pause;
        REQUIRE(paused <= durations::longest_room_wait);
    }
    CHECK(paused == durations::longest_room_wait);
    CHECK(!pacing.pause_in_action(false));
}

TEST_CASE("the last look never pauses") {
    Pacing pacing({}, 0ms);
    pacing.on(Pacing::News::step_ending, 0ms);
    REQUIRE(pacing.next(0ms, {{mib(30)}}) == Action::final_look);
    CHECK(!pacing.pause_in_action(false));
}

TEST_CASE("on a node that is short of CPU, a job is given the time to start its next program") {
    Scenario scenario = one_kill();
    scenario.look_delay = 400ms;
    const Time first_kill = scenario.kills.back();
    SECTION("and if it does, the call waits until that has been killed too") {
        overrun(scenario, first_kill + 1200ms);
        CHECK(run(scenario).times_of(Action::ask_controller).at(0) > scenario.kills.back());
    }
    SECTION("and if it does not, only the call is late") {
        scenario.look_delay = 60s;
        const Trace trace = run(scenario);
        CHECK(trace.times_of(Action::print_report).at(0) < first_kill + 1100ms);
        CHECK(trace.updates.at(0) < first_kill + 5200ms);
    }
}

TEST_CASE("a job is not sampled for a stall just as it is killed") {
    Scenario scenario;
    scenario.limit_touches = {1s};
    const Time sample = 1s + durations::stall_interval;
    SECTION("for the first time") {
        overrun(scenario, sample - 1010ms);
        CHECK(run(scenario).times_of(Action::sample_for_stall).empty());
    }
    SECTION("once more") {
        overrun(scenario, 0ms);
        overrun(scenario, sample - 800ms);
        CHECK(run(scenario).times_of(Action::sample_for_stall).empty());
    }
    SECTION("but it is if it stays at its limit") {
        scenario.usage = {{0ms, scenario.limit - mib(1)}};
        CHECK(run(scenario).times_of(Action::sample_for_stall) == std::vector{sample + durations::longest_room_wait});
    }
}

TEST_CASE("a look that a kill has put off waits for room anew") {
    Scenario scenario = one_kill();
    // The late look of the second kill comes as the job is full for the third, and that of the third for the fourth.
    for (int kill = 0; kill < 3; ++kill)
        overrun(scenario, scenario.kills.back() + (kill == 0 ? 100ms : durations::storm_gap - 1000ms));
    const Trace trace = run(scenario);
    CHECK(trace.times_of(Action::release_half_reserve).empty());
    CHECK(trace.times_of(Action::look).size() == 2);
    CHECK(trace.times_of(Action::look).back() > scenario.kills.back());
}

TEST_CASE("time without a CPU is no sign that the cgroup stays full") {
    Pacing pacing({}, 0ms);
    pacing.on(Pacing::News::kill_here, 0ms);
    const Time overslept = GENERATE(0ms, 40ms);
    Time now = 0ms;
    while (!pacing.next(now, {{mib(1)}})) {
        now = pacing.wake_at().value_or(1h) + overslept;
        REQUIRE(now < 1min);
    }
    CHECK(now == (overslept == 0ms ? 1s : 5s));
}

TEST_CASE("a report goes out of a cgroup that filled after the look, however the watcher oversleeps") {
    Pacing pacing({}, 0ms);
    pacing.on(Pacing::News::kill_here, 0ms);
    REQUIRE(pacing.next(0ms, {{mib(30)}}) == Action::look);
    pacing.on(Pacing::News::kill_found, 0ms);
    pacing.on(Pacing::News::report_needs_controller, 0ms);
    for (Time now = 0ms; pacing.next(now, {{Bytes()}}) != Action::print_report;) {
        now = pacing.wake_at().value_or(1h) + 1ms;
        REQUIRE(now < 2s);
    }
}
