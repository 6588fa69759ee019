// What a step makes of its kills, and of its script's end.
#include "policy/signal_receivers.h"
#include "step/job_record.h"
#include "step/run_end.h"
#include "support.h"

#include <csignal>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

constexpr int failed_status = 1 << 8;

// The batch step of a job of 100 MiB on n1, whose owner asked for two retries.
struct StepCase {
    StepCase() {
        step.where = {"n1", 7, "batch", {}, {}, 1000};
        step.allocation = allocation_of(100);
        step.settings.retries = 2;
        job.nodes = {"n1"};
        job.site_limits = SiteLimits{{{RequestLimit::Source::qos, RequestLimit::Per::job, mib(1000)}}};
    }
    static Findings::Found kill_of(const std::string& name, Cause cause = Cause::job_limit) {
        Findings::Found found;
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
        Findings findings(other);
        findings.add(kill_of("hog"), {}, false);
        job.comment = change_record("", 7, findings.record(), CommentMode::append).text.value();
    }

    Step step;
    JobInfo job = *allocation_of(100).controller;
};

} // namespace

TEST_CASE("every kill is counted, and only a new story or a new cause gets a report") {
    const StepCase one;
    Findings findings(one.step);
    Time now{};
    const auto is_reported = [&](const Findings::Found& found) {
        return findings.add(found, now += 10s, false).has_report;
    };
    CHECK(is_reported(StepCase::kill_of("a")));
    CHECK(!is_reported(StepCase::kill_of("a")));
    for (const char* name : {"b", "c", "d"}) CHECK(is_reported(StepCase::kill_of(name)));
    CHECK(!is_reported(StepCase::kill_of("e")));
    CHECK(is_reported(StepCase::kill_of("a", Cause::numa_memory)));
    CHECK(findings.kills().processes == 7);
}

TEST_CASE("in a wide step, the node that the record names speaks for all") {
    StepCase one;
    one.step.node_count = 9;
    Findings findings(one.step);
    findings.add(StepCase::kill_of("hog"), {}, false);
    CHECK(speaks_for_step(one.step, findings, one.job) == true);
    one.record_kill_on("n2");
    CHECK(speaks_for_step(one.step, findings, one.job) == false);
    one.step.node_count = 8;
    CHECK(!speaks_for_step(one.step, findings, one.job).has_value());
}

TEST_CASE("the controller is asked about a retry only after a failure that memory may have caused") {
    StepCase one;
    const Findings none(one.step);
    const auto delay = [&](const ScriptEnd& end) { return EndedRun(one.step, none, end).delay_of_retry(); };
    CHECK(delay({failed_status, false, true}) == Time());
    CHECK(!delay({0, false, true}));
    CHECK(!delay({failed_status}));
    one.step.job_node_count = 2;
    CHECK(delay({failed_status}) == Time(1s));
}

TEST_CASE("a record in the comment counts as a kill only where the kernel or the allocation agrees") {
    StepCase one;
    const Findings none(one.step);
    const auto kills = [&](bool job_had_oom) {
        return EndedRun(one.step, none, {failed_status, false, job_had_oom}).kills(one.job).size();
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
    Findings findings(one.step);
    const EndedRun run(one.step, findings, {failed_status, false, true});
    findings.add(StepCase::kill_of("a", Cause::nested_limit), {}, false);
    CHECK(std::get<Refusal>(run.decide(one.job, {}, false)) == Refusal::memory_cannot_help);
    findings.add(StepCase::kill_of("b"), 10s, false);
    CHECK(std::get<RetryPlan>(run.decide(one.job, {}, false)).request.value().size > mib(100));
    CHECK(std::get<Refusal>(run.decide(one.job, {}, true)) == Refusal::was_stopped);
}

TEST_CASE("a job that timed out runs again only if the step that lost a task lasted until then") {
    StepCase one;
    one.job.state = JobInfo::State::timed_out;
    const Findings none(one.step);
    ScriptEnd end = {SIGTERM};
    end.record_of_other_step =
        split_comment("[oomwhy job-limit] job reached its limit; node=n1 step=3 job=7 lost_task=1", 7).record;
    CHECK(std::get<Refusal>(EndedRun(one.step, none, end).decide(one.job, {}, false)) == Refusal::not_running);
    end.unfinished_steps = {"batch", "3"};
    CHECK(std::get<RetryPlan>(EndedRun(one.step, none, end).decide(one.job, {}, false)).request);
}

TEST_CASE("a report that went out without the controller has the same estimate as the record") {
    StepCase one;
    one.step.allocation.controller = Failure{};
    one.step.allocation.request = one.job.request;
    Findings::Found growing = StepCase::kill_of("a");
    std::get<Kill>(growing.finding).limit.trend = Trend{Trend::Shape::steady, {}, 30s, mib(200), {}, {}};
    Findings findings(one.step);
    findings.add(growing, {}, false);
    const auto printed = findings.reported().at(0).advice.next_size;
    findings.settle_estimates();
    one.job.time_limit = 10min;
    findings.set_job(one.job);
    CHECK(findings.record().value().incident()->advice.next_size == printed);
}

TEST_CASE("a step knows Slurm's patch level") {
    StepFacts facts;
    facts.slurm_version = 0x140b06;
    CHECK(!describe_step(facts, {}).allocation.release.doubles_limits());
    facts.slurm_version = 0x140b04;
    CHECK(describe_step(facts, {}).allocation.release.doubles_limits());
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
