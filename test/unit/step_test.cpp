// What a step makes of its kills, and of its script's end.
#include "children/warning_signal.h"
#include "decisions/job_lookup.h"
#include "decisions/reporter.h"
#include "decisions/retry_decision.h"
#include "support.h"

#include <csignal>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

constexpr int failed_status = 1 << 8;

StepEnd script_end(int wait_status, bool job_had_oom = false) {
    StepEnd end = {{}, {}, {{0, wait_status}}};
    end.job_had_oom = job_had_oom;
    return end;
}

// The batch step of a job of 100 MiB on n1, whose owner asked for two retries.
struct StepCase {
    StepCase() {
        step.where = {"n1", 7, "batch", {}, {}, 1000};
        step.allocation = allocation_of(100);
        step.settings.retries = 2;
        job.nodes = {"n1"};
        job.site_limits = SiteLimits{{{RequestLimit::Source::qos, RequestLimit::Per::job, mib(1000)}}};
    }
    static RawIncident kill_of(const std::string& name, Cause cause = Cause::job_limit) {
        RawIncident found;
        Kill kill;
        kill.verdict = {cause};
        kill.limit.size = mib(100);
        kill.victim = Victim{name, 1, mib(90)};
        found.finding = kill;
        return found;
    }
    void record_kill_on(const std::string& node) {
        Step other = step;
        other.where.node = node;
        StepIncidents incidents(other);
        incidents.add(kill_of("hog"), {}, false);
        job.comment = change_record("", 7, incidents.record(), CommentMode::append).text.value();
    }

    Step step;
    JobInfo job = *allocation_of(100).controller;
};

} // namespace

TEST_CASE("every kill is counted, and only a new story or a new cause gets a report") {
    const StepCase one;
    StepIncidents incidents(one.step);
    Time now{};
    const auto is_reported = [&](const RawIncident& found) {
        return incidents.add(found, now += 10s, false).has_report;
    };
    CHECK(is_reported(StepCase::kill_of("a")));
    CHECK(!is_reported(StepCase::kill_of("a")));
    for (const char* name : {"b", "c", "d"}) CHECK(is_reported(StepCase::kill_of(name)));
    CHECK(!is_reported(StepCase::kill_of("e")));
    CHECK(is_reported(StepCase::kill_of("a", Cause::numa_memory)));
    CHECK(incidents.kills().processes == 7);
}

TEST_CASE("in a wide step, the node that the record names speaks for all") {
    StepCase one;
    one.step.node_count = 9;
    StepIncidents incidents(one.step);
    incidents.add(StepCase::kill_of("hog"), {}, false);
    CHECK(speaker_of(one.step, incidents, one.job) == Speaker::this_node);
    one.record_kill_on("n2");
    CHECK(speaker_of(one.step, incidents, one.job) == Speaker::other_node);
    one.step.node_count = 8;
    CHECK(speaker_of(one.step, incidents, one.job) == Speaker::unknown);
}

TEST_CASE("the controller is asked about a retry only after a failure that memory may have caused") {
    StepCase one;
    const StepIncidents none(one.step);
    const auto delay = [&](const StepEnd& end) { return RetryDecision(one.step, none, end).delay_of_retry(); };
    CHECK(delay(script_end(failed_status, true)) == Time());
    CHECK(!delay(script_end(0, true)));
    CHECK(!delay(script_end(failed_status)));
    one.step.job_node_count = 2;
    CHECK(delay(script_end(failed_status)) == Time(1s));
    one.step.settings.most_retries = 0;
    CHECK(!delay(script_end(failed_status, true)));
    StepIncidents killed(one.step);
    killed.add(StepCase::kill_of("hog"), {}, false);
    CHECK(RetryDecision(one.step, killed, script_end(failed_status)).plain_refusal() == Refusal::site_forbids);
}

TEST_CASE("a record in the comment counts as a kill only where the kernel or the allocation agrees") {
    StepCase one;
    const StepIncidents none(one.step);
    const auto kills = [&](bool job_had_oom) {
        return RetryDecision(one.step, none, script_end(failed_status, job_had_oom)).kills(one.job).size();
    };
    one.record_kill_on("n1");
    CHECK(kills(true) == 1);
    CHECK(kills(false) == 0);
    one.record_kill_on("n2");
    CHECK(kills(true) == 0);
    one.job.nodes.emplace_back("n2");
    CHECK(kills(false) == 1);
    one.job.restarts = 1;
    CHECK(kills(false) == 0);
}

TEST_CASE("a kill that more memory cures decides the retry, whichever came first") {
    const StepCase one;
    StepIncidents incidents(one.step);
    const RetryDecision run(one.step, incidents, script_end(failed_status, true));
    incidents.add(StepCase::kill_of("a", Cause::nested_limit), {}, false);
    CHECK(std::get<Refusal>(run.decide(one.job, {}, false)) == Refusal::memory_cannot_help);
    incidents.add(StepCase::kill_of("b"), 10s, false);
    CHECK(std::get<RetryPlan>(run.decide(one.job, {}, false)).request.value().size > mib(100));
    CHECK(std::get<Refusal>(run.decide(one.job, {}, true)) == Refusal::was_stopped);
}

TEST_CASE("a job that timed out runs again only if the step that lost a task lasted until then") {
    StepCase one;
    one.job.state = RunState::timeout;
    const StepIncidents none(one.step);
    StepEnd end = script_end(SIGTERM);
    end.record_of_other_step =
        split_comment("[oomwhy job-limit] job reached its limit; node=n1 step=3 job=7 lost_task=1", 7).record;
    CHECK(std::get<Refusal>(RetryDecision(one.step, none, end).decide(one.job, {}, false)) == Refusal::not_running);
    end.unfinished_steps = {"batch", "3"};
    CHECK(std::get<RetryPlan>(RetryDecision(one.step, none, end).decide(one.job, {}, false)).request);
}

TEST_CASE("a report that went out without the controller has the same estimate as the record") {
    StepCase one;
    one.step.allocation.controller = Failure{};
    one.step.allocation.request = one.job.request;
    RawIncident growing = StepCase::kill_of("a");
    std::get<Kill>(growing.finding).limit.trend = Trend{Trend::Shape::steady, {}, 30s, mib(200), {}, {}};
    StepIncidents incidents(one.step);
    incidents.add(growing, {}, false);
    const auto printed = incidents.reported().at(0).advice.next_size;
    incidents.settle_estimates();
    one.job.time_limit = 10min;
    incidents.set_job(one.job);
    CHECK(incidents.record().value().incident()->advice.next_size == printed);
}

TEST_CASE("the lowest ulimit is noted, if it is below the allocation and a task failed by itself") {
    StepCase one;
    const auto noted = [&](int wait_status) -> std::optional<LowUlimit::Source> {
        const auto events = closing_lines(one.step, StepIncidents(one.step), script_end(wait_status)).events;
        if (events.empty()) return std::nullopt;
        return std::get<LowUlimit>(events[0].incident.value().finding).source;
    };
    one.step.ulimits = {{LowUlimit::Source::address_space, mib(40)}, {LowUlimit::Source::data, mib(30)}};
    for (const int status : {failed_status, SIGABRT}) CHECK(noted(status) == LowUlimit::Source::data);
    for (const int status : {0, SIGTERM}) CHECK(!noted(status));
    one.step.ulimits = {{LowUlimit::Source::address_space, mib(100)}};
    CHECK(!noted(failed_status));
}

TEST_CASE("a step knows Slurm's patch level") {
    StepStart start;
    start.slurm_version = 0x140b06;
    CHECK(!describe_step(start, {}).allocation.release.doubles_limits());
    start.slurm_version = 0x140b04;
    CHECK(describe_step(start, {}).allocation.release.doubles_limits());
}

TEST_CASE("a warning's signal goes to the topmost processes that handle it") {
    constexpr std::uint64_t usr1 = 1U << (SIGUSR1 - 1U);
    std::vector<ProcessStatus> processes = {{10, 1, "script"},
                                            {11, 10, "wrapper"},
                                            {12, 11, "python3", false, usr1},
                                            {13, 12, "worker", false, usr1},
                                            {14, 10, "srun", false, usr1}};
    const auto receivers = [&](int signal) {
        std::vector<std::string> names;
        for (const auto& one :
             choose_receivers(processes, {10}, signal, [=](const auto& p) { return p.catches(signal); }))
            names.push_back(one.name);
        return join(names, " ");
    };
    CHECK(receivers(SIGUSR1) == "srun python3");
    CHECK(receivers(SIGUSR2).empty());
    CHECK(receivers(SIGTERM) == "script");
    processes[0].caught_signals = usr1;
    CHECK(receivers(SIGUSR1) == "script");

    for (const char* script : {"trap save USR1", "a; trap 'kill $p; exit 1' TERM SIGUSR1;", "trap \"\nsave\n\" 10\r\n"})
        CHECK(script_sets_trap(script, SIGUSR1, "SIGUSR1"));
    for (const char* script : {"#SBATCH --oomwhy-warn=80:USR1\ntrap 'kill -s USR1 $p' EXIT", " # trap save USR1"})
        CHECK(!script_sets_trap(script, SIGUSR1, "SIGUSR1"));
}
