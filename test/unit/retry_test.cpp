// The decision to run a job again, and the order of the calls. What Slurm makes of them is in test/cluster.
#include "calls/budget.h"
#include "calls/sequences.h"
#include "decisions/step.h"
#include "support.h"

#include <csignal>

using namespace oomwhy;
using namespace oomwhy::test;
using Per = MemoryRequest::Per;

namespace {

struct RetryCase {
    RetryCase() {
        kill().verdict = {Cause::job_limit};
        incident.where.node = "n1";
        incident.advice.option = Per::node;
        incident.advice.next_size = mib(450);
        job.site_limits = SiteLimits{{{RequestLimit::Source::qos, RequestLimit::Per::job, Bytes::mib(1000)}}};
    }
    std::variant<RetryPlan, Refusal> decision() const { return decide_retry(incident, job, run); }
    RetryPlan plan() const { return std::get<RetryPlan>(decision()); }
    Refusal refusal() const { return std::get<Refusal>(decision()); }
    Kill& kill() { return std::get<Kill>(incident.finding); }

    RetryConditions run = {2, mib(100)};
    Incident incident;
    JobInfo job = *allocation_of(100).controller;
};

// Answers each call as `failures` says, and notes their order.
class ScriptedCalls : public SlurmRequests {
public:
    std::map<std::string, int> failures;
    JobInfo job = *allocation_of(100).controller;
    std::string calls;
    Budget budget;

    CallFailure reserve(Urgency urgency, int count) override {
        const Time at_once = std::chrono::hours(1);
        if (budget.next(at_once, urgency, count) != at_once) return Failure{"the budget", "spent", ETIMEDOUT};
        budget.spend(at_once, urgency, count);
        return std::nullopt;
    }
    Time now() const override { return Time(10); }
    Time requeue_delay() const override { return {}; }
    Reading<JobInfo> load_job() override { return job; }
    Reading<SiteLimits> load_limits(const LoadLimits& /*query*/) override { return {}; }
    CallFailure set_comment(const std::string& /*text*/) override { return note("comment"); }
    CallFailure change(const JobInfo& /*job*/, const RetryPlan& /*plan*/,
                       const std::optional<std::string>& comment) override {
        return note(!contains(calls, "requeue") ? "check" : comment ? "change-with-comment" : "change");
    }
    CallFailure requeue(const JobInfo& /*job*/) override { return note("requeue"); }
    CallFailure cancel(const JobInfo& /*job*/) override { return note("cancel"); }
    Reading<JobInfo> load_waiting_tasks(std::uint32_t /*array_job*/) override { return job; }
    CallFailure size_waiting_tasks(std::uint32_t /*array_job*/, const JobInfo& /*tasks*/,
                                   const MemoryRequest& request) override {
        return note(request_phrase(request));
    }
    Reading<std::vector<TaskRun>> load_ended_tasks(std::uint32_t /*array_job*/, std::uint32_t /*owner*/) override {
        return std::vector(5, TaskRun{1, RunState::completed, mib(100), Record{NodePeak{{}, {mib(20)}, {}}}});
    }
    Reading<std::vector<AccountedRun>> load_runs(const JobInfo& /*job*/) override { return {}; }
    Reading<std::string> load_accounted_comment(const JobInfo& /*job*/, std::time_t /*during_run*/) override {
        return {};
    }
    CallFailure set_accounted_comment(const std::string& /*text*/) override { return note("accounting"); }

private:
    CallFailure note(const std::string& call) {
        calls += call + ' ';
        return failures.count(call) != 0 ? std::optional(Failure::of_errno("slurmctld", failures[call])) : std::nullopt;
    }
};

JobInfo waiting_for(const char* reason) {
    JobInfo job = *allocation_of(100).controller;
    job.state = RunState::pending;
    job.reason = reason;
    return job;
}

} // namespace

TEST_CASE("a retry takes the estimate, in the job's own option and within its ceiling") {
    RetryCase one;
    CHECK(one.plan().request.value().size == Bytes::mib(450));
    one.incident.advice.next_size = Bytes::gib(900); // Anyone can write that into a comment.
    CHECK(one.plan().request.value().size == Bytes::mib(1000));
    one.job.request = MemoryRequest{Per::cpu, Bytes::mib(25)};
    one.job.cpu_count = 4;
    CHECK((one.plan().request.value().per == Per::cpu && one.plan().request.value().size == Bytes::mib(250)));
    one.incident.advice.next_size.reset();
    CHECK(one.plan().request.value().size == Bytes::mib(54)); // A hint's own guess.
    (*one.job.site_limits).limits.push_back({RequestLimit::Source::max_mem_per_cpu, RequestLimit::Per::cpu, mib(20)});
    CHECK((one.plan().request.value().per == Per::node && one.plan().request.value().size == mib(216) &&
           one.plan().adds_cpus));
}

TEST_CASE("a retry is sure to start only up to the size that is") {
    RetryCase one;
    (*one.job.site_limits).sure_to_start = mib(450);
    CHECK(one.plan().is_sure_to_start);
    (*one.job.site_limits).sure_to_start = mib(449);
    CHECK(!one.plan().is_sure_to_start);
}

TEST_CASE("each reason not to retry") {
    const auto refusal_after = [](auto change) {
        RetryCase one;
        change(one);
        return one.refusal();
    };
    CHECK(refusal_after([](RetryCase& c) { c.job.restarts = 2; }) == Refusal::no_retries_left);
    CHECK(refusal_after([](RetryCase& c) { c.job.restarts = c.run.allowed = 1; }) == Refusal::no_retries_left);
    CHECK(refusal_after([](RetryCase& c) { c.job.state = RunState::failed; }) == Refusal::not_running);
    CHECK(refusal_after([](RetryCase& c) { c.job.state = RunState::pending; }) == Refusal::not_running);
    CHECK(refusal_after([](RetryCase& c) { c.job.kind = JobInfo::Kind::heterogeneous; }) ==
          Refusal::not_plain_batch_job);
    CHECK(refusal_after([](RetryCase& c) { c.job.may_requeue = false; }) == Refusal::not_requeueable);
    CHECK(refusal_after([](RetryCase& c) { c.kill().verdict.certain = false; }) == Refusal::cause_is_uncertain);
    CHECK(refusal_after([](RetryCase& c) { c.kill().verdict.cause = Cause::step_limit; }) ==
          Refusal::memory_cannot_help);
    CHECK(refusal_after([](RetryCase& c) { c.kill().verdict.cause = Cause::nested_limit; }) ==
          Refusal::memory_cannot_help);
    CHECK(refusal_after([](RetryCase& c) { c.job.lowers_its_memory = c.job.was_resized = true; }) ==
          Refusal::memory_cannot_help);
    CHECK(refusal_after([](RetryCase& c) { c.job.site_limits = Failure{}; }) == Refusal::ceiling_unknown);
    CHECK(refusal_after([](RetryCase& c) { (*c.job.site_limits).limits[0].size = Bytes::mib(100); }) ==
          Refusal::at_ceiling);
    CHECK(refusal_after([](RetryCase& c) { c.job.request->size = Bytes(); }) == Refusal::at_ceiling);
}

TEST_CASE("where the node was at fault the size stays, and the node is avoided only if another can serve") {
    RetryCase one;
    one.kill().verdict = {Cause::node_memory};
    one.kill().within_allocation = true;
    CHECK((!one.plan().request && one.plan().node_to_avoid.empty()));
    (*one.job.site_limits).spare_nodes = 1;
    CHECK((!one.plan().request && one.plan().node_to_avoid == "n1"));
    one.job.is_tied_to_nodes = true;
    CHECK(one.plan().node_to_avoid.empty());
    one.incident.advice.hint = Hint::node_too_small;
    CHECK(one.refusal() == Refusal::no_other_node);
}

TEST_CASE("a requeue stops at the first call that fails, and says how far it came") {
    ScriptedCalls slurm;
    Requeue requeue = {slurm.job, RetryCase().plan(), {7}, Time(20)};
    requeue.record.own = "[oomwhy job-limit] job reached its limit; node=n1 step=batch job=7";
    const auto outcome = [&] { return std::get<Requeued>(answer_call(slurm, requeue)); };
    SECTION("someone else has requeued it") {
        slurm.job.restarts = 1;
        CHECK(outcome().refusal == Refusal::requeued_by_others);
        CHECK(slurm.calls.empty());
    }
    SECTION("none") {
        slurm.failures["check"] = EBUSY;
        CHECK(!outcome().refusal);
        CHECK(slurm.calls == "check requeue change ");
    }
    SECTION("the site refuses the size") {
        slurm.failures["check"] = EPERM;
        CHECK(outcome().refusal == Refusal::site_refused_size);
        CHECK(slurm.calls == "check ");
    }
    SECTION("the requeue is refused") {
        slurm.failures["requeue"] = EPERM;
        CHECK(outcome().refusal == Refusal::controller_failed);
        CHECK(slurm.calls == "check requeue ");
    }
    SECTION("the requeue is done but not answered, so the job is changed all the same") {
        slurm.failures["requeue"] = ETIMEDOUT;
        const Requeued requeued = outcome();
        CHECK((!requeued.refusal && !requeued.failure && !requeued.is_unanswered));
    }
    SECTION("the job was cancelled just before") {
        slurm.failures["change"] = ESRCH;
        CHECK(outcome().refusal == Refusal::not_running);
    }
    SECTION("the step may have ended") {
        requeue.latest = Time(5);
        CHECK(outcome().refusal == Refusal::controller_failed);
        CHECK(slurm.calls == "check ");
    }
    SECTION("a job that has timed out takes its comment with the change") {
        slurm.job.state = requeue.job.state = RunState::timeout;
        CHECK(!outcome().refusal);
        CHECK(slurm.calls == "requeue change-with-comment ");
    }
}

TEST_CASE("only requeues that accounting shows to be no retries are excused") {
    JobInfo job = {mib(200), 1, {}, "", 3};
    CHECK(count_other_requeues({{mib(100)}, {mib(100)}, {mib(200)}, {mib(200)}}, job) == 2);
    CHECK(count_other_requeues({{mib(200), true}, {mib(200)}, {mib(200)}, {}}, job) == 2);
    CHECK(count_other_requeues({{mib(200)}, {mib(200)}}, job) == 1);
    CHECK(count_other_requeues({}, job) == 0);
    job.restarts = 1; // The first rows are an older job's.
    CHECK(count_other_requeues({{mib(100)}, {mib(100)}, {mib(100)}, {mib(200)}}, job) == 0);

    RetryCase one;
    one.job.restarts = 3;
    one.run.other_requeues = 2;
    CHECK(one.plan().request);
    one.kill().verdict = {Cause::node_memory};
    one.kill().within_allocation = true;
    CHECK(one.refusal() == Refusal::no_retries_left);
}

TEST_CASE("a job that someone stopped stays stopped, and one that hung until its time limit does not") {
    constexpr int exit_code = 1 << 8;
    CHECK(ended_by_outside_signal(SIGTERM, SIGKILL));
    CHECK(ended_by_outside_signal(SIGKILL, 0));
    CHECK(ended_by_outside_signal(130 * exit_code, 0));
    CHECK(!ended_by_outside_signal(SIGKILL, SIGKILL));
    CHECK(!ended_by_outside_signal(SIGUSR1, SIGUSR1));
    for (const int status : {SIGABRT, exit_code, 137 * exit_code, 143 * exit_code})
        CHECK(!ended_by_outside_signal(status, 0));
    const std::string line = "slurmstepd-n1: error: *** JOB 7 ON n1 CANCELLED AT 2026-12-26T10:41:07 ";
    CHECK(output_shows_signal(line + "***\n", 7, "2026-12-26T10:41:07"));
    CHECK(output_shows_signal(line + "DUE to SIGNAL Terminated ***\n", 7, "2026-12-26T10:00:00"));
    CHECK(!output_shows_signal(line + "DUE TO JOB REQUEUE ***\n", 7, "2026-12-26T10:00:00"));
    CHECK(!output_shows_signal(line + "***\n", 7, "2026-12-26T10:41:08"));
    CHECK(!output_shows_signal(line + "***\n", 8, "2026-12-26T10:00:00"));

    RetryCase one;
    one.run.was_stopped = true;
    CHECK(one.refusal() == Refusal::was_stopped);
    one.job.state = RunState::timeout;
    CHECK(one.refusal() == Refusal::not_running);
    one.run.was_idle = true;
    CHECK(one.plan().request);
}

TEST_CASE("a job is only ended for a limit that it can never pass") {
    for (const char* reason :
         {"QOSMaxMemoryPerJob", "AssocMaxBillingPerJob", "QOSMaxMemoryMinutesPerJob", "MaxMemPerLimit"})
        CHECK(judge_wait(waiting_for(reason)) == Wait::never_ends);
    for (const char* reason : {"AssocGrpMemLimit", "QOSMaxMemoryPerUser", "ReqNodeNotAvail"})
        CHECK(judge_wait(waiting_for(reason)) == Wait::may_never_end);
    for (const char* reason :
         {"Priority", "Resources", "JobHeldUser", "QOSMaxWallDurationPerJobLimit", "JobArrayTaskLimit"})
        CHECK(judge_wait(waiting_for(reason)) == Wait::ordinary);
    CHECK(judge_wait(waiting_for("BeginTime")) == Wait::too_early_to_tell);
    for (const auto list : {&JobInfo::partition, &JobInfo::qos}) {
        JobInfo job = waiting_for("MaxMemPerLimit");
        job.*list = "big,small";
        CHECK(judge_wait(job) == Wait::ordinary);
    }
}

TEST_CASE("a stuck job whose owner has just lowered its request is not cancelled") {
    ScriptedCalls slurm;
    const CancelStuckJob call = {slurm.job = waiting_for("MaxMemPerLimit"), {7}};
    slurm.job.request->size = mib(50);
    CHECK(std::holds_alternative<Failure>(answer_call(slurm, call)));
    CHECK(slurm.calls.empty());
}

TEST_CASE("a node's calls keep to its budget, in the order of their urgency") {
    Budget budget;
    const Time start = std::chrono::hours(1);
    const auto burst = [&](Urgency urgency) {
        int count = 0;
        for (; budget.next(start, urgency) == start; ++count) budget.spend(start, urgency);
        return count;
    };
    SECTION("from a full bucket") {
        CHECK(burst(Urgency::ceiling) == 100);
        CHECK(burst(Urgency::record) == 50);
        CHECK(burst(Urgency::retry) == Budget::burst_of_retries);
        CHECK(budget.next(start, Urgency::retry) == start + Time(50));
        CHECK(budget.next(start, Urgency::record, 2) == start + Time(100));
    }
    SECTION("after a slow call") {
        budget.back_off(start);
        CHECK(burst(Urgency::record) == 0);
        CHECK(budget.next(start, Urgency::ceiling) > start + Time(2500));
        CHECK(budget.next(start, Urgency::ceiling) < start + Budget::longest_pause);
        CHECK(burst(Urgency::retry) == Budget::burst_of_retries);
    }
}

TEST_CASE("256 jobs of a node start, die and are retried with no wait for the budget") {
    ScriptedCalls slurm;
    for (int job = 0; job < 256; ++job) {
        REQUIRE(std::holds_alternative<CommentUpdated>(answer_call(slurm, UpdateComment{Urgency::retry, {7}})));
        REQUIRE(std::holds_alternative<JobInfo>(answer_call(slurm, LoadJob{Urgency::retry})));
        REQUIRE(!std::get<Requeued>(answer_call(slurm, Requeue{slurm.job, RetryCase().plan(), {7}, Time(20)})).refusal);
    }
}

TEST_CASE("10,000 nodes that all have a kill make a few updates") {
    constexpr Time exchange{30};
    Step step;
    step.node_count = 10'000;
    int updates = 0;
    std::map<Time::rep, int> look_ups_by_second;
    for (; step.node_index < step.node_count; ++step.node_index) {
        updates += turn_of_node(step) < exchange ? 1 : 0;
        ++look_ups_by_second[turn_of_node(step).count() / 1000];
    }
    CHECK(updates == 1);
    CHECK(look_ups_by_second.size() == 3);
    for (const auto& [second, count] : look_ups_by_second) CHECK(count <= 6100);
}

TEST_CASE("a step belongs to the run that it began in") {
    JobInfo job;
    job.restarts = 1;
    job.start_time = 990;
    CHECK(run_of_step(1000, job) == 1U);
    job.start_time = 1200;
    CHECK(!run_of_step(1000, job));
    job.state = RunState::pending;
    CHECK(run_of_step(1000, job) == 0U);
}

TEST_CASE("a job whose request was lowered runs again with its owner's, whatever killed it") {
    RetryCase one;
    one.run.size_keys.requested = {Per::node, mib(800)};
    const Cause cause = GENERATE(Cause::job_limit, Cause::step_limit, Cause::nested_limit, Cause::undetermined);
    one.kill().verdict = {cause, GENERATE(true, false)};
    one.run.has_succeeded = GENERATE(true, false);
    CHECK(one.plan().request.value().size == mib(800));
    one.run.size_keys.requested->size = Bytes::gib(900); // It is the user's text.
    CHECK(one.plan().request.value().size == mib(1000));
    one.run.was_stopped = true;
    CHECK(one.refusal() == Refusal::was_stopped);
}

TEST_CASE("a job that has its owner's request is retried as any other") {
    RetryCase one;
    one.run.size_keys.requested = {Per::node, mib(100)};
    CHECK(one.plan().request.value().size == mib(450));
    one.run.has_succeeded = true;
    CHECK(one.refusal() == Refusal::script_succeeded);
}

TEST_CASE("only its owner's array is sized") {
    ScriptedCalls slurm;
    slurm.job.uid = 1000;
    answer_call(slurm, SizeWaitingTasks{7, 1001, "requested=mem:100M"});
    CHECK(slurm.calls.empty());
    answer_call(slurm, SizeWaitingTasks{7, 1000, "requested=mem:100M"});
    CHECK(slurm.calls == "--mem=55M ");
}
