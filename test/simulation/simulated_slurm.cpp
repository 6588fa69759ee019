#include "simulated_slurm.h"

namespace oomwhy::test {

using namespace std::chrono_literals;

SimulatedSlurm::SimulatedSlurm(const Scenario& scenario, Timeline& timeline, std::vector<std::string>& faults)
    : job{Bytes::mib(100), 1, MemoryRequest{MemoryRequest::Per::node, Bytes::mib(100)}, scenario.first_comment, 0},
      own_text(scenario.first_comment), scenario_(scenario), timeline_(timeline), faults_(faults) {
    job.kind = scenario.is_batch ? JobInfo::Kind::batch : JobInfo::Kind::interactive;
    job.nodes = {"n1"};
    job.partition = "big";
    job.cpu_count = 4;
    if (scenario.is_at_max_mem_per_cpu) job.request = {MemoryRequest::Per::cpu, Bytes::mib(25)};
}

void SimulatedSlurm::set_own_comment(const std::string& text) {
    if (job.state != RunState::running || scenario_.controller_away.has(now())) return;
    job.comment = own_text = text;
    own_text_came_mid_update = false;
    ++version_;
}

void SimulatedSlurm::end_run(RunState state) {
    if (job.state != RunState::running) return;
    job.state = state;
    job.restarts += state == RunState::pending ? 1 : 0;
    requeued_at_ = now();
    timeline_.at(scenario_.accounting_away.after(now() + scenario_.accounting_lag),
                 [this, comment = job.comment] { accounted_comment = comment; });
}

CallFailure SimulatedSlurm::reserve(Urgency /*urgency*/, int count) {
    timeline_.run_until(now() + scenario_.budget_wait);
    reserved_ = count;
    return std::nullopt;
}

CallFailure SimulatedSlurm::request(const std::function<CallFailure()>& apply) {
    if (reserved_ == 0) reserve(Urgency::record, 1);
    --reserved_;
    ++requests;
    timeline_.run_until(now() + scenario_.controller_latency);
    if (!scenario_.controller_away.has(now())) return apply();
    if (scenario_.applies_unanswered_requests) timeline_.at(scenario_.controller_away.until, apply);
    timeline_.run_until(now() + 10s);
    return Failure{"slurmctld", "no answer", ETIMEDOUT};
}

Reading<JobInfo> SimulatedSlurm::load_job() {
    if (auto failure = request([] { return std::nullopt; })) return *failure;
    read_at_ = now();
    version_read_ = version_;
    JobInfo seen = job;
    if (job.state != RunState::pending) return seen;
    const Time waited = now() - requeued_at_ - requeue_delay();
    const bool seems_stuck = scenario_.wait == Scenario::Wait::stuck_for_a_moment
                                 ? waited < 50s
                                 : scenario_.wait != Scenario::Wait::ordinary;
    seen.reason = waited < 0s ? "BeginTime" : seems_stuck ? "BadConstraints" : "Resources";
    if (scenario_.wait == Scenario::Wait::stuck_in_one_partition) seen.partition = "big,small";
    return seen;
}

Reading<SiteLimits> SimulatedSlurm::load_limits(const LoadLimits& /*query*/) {
    timeline_.run_until(now() + scenario_.controller_latency);
    SiteLimits limits = {{{RequestLimit::Source::qos, RequestLimit::Per::job, Bytes::mib(1000)}}};
    if (scenario_.is_at_max_mem_per_cpu)
        limits.limits.push_back({RequestLimit::Source::max_mem_per_cpu, RequestLimit::Per::cpu, Bytes::mib(25)});
    return limits;
}

void SimulatedSlurm::check_write_follows_read() {
    if (now() != read_at_ || reserved_ == 0) faults_.emplace_back("the comment is written long after it was read");
}

CallFailure SimulatedSlurm::write_comment(const std::string& text, int version_read) {
    if (job.state == RunState::failed) return Failure{"slurmctld", "the job has finished", ESRCH};
    own_text_came_mid_update = own_text_came_mid_update || version_read != version_;
    job.comment = text;
    return std::nullopt;
}

CallFailure SimulatedSlurm::set_comment(const std::string& text) {
    check_write_follows_read();
    return request([this, text, read = version_read_] { return write_comment(text, read); });
}

CallFailure SimulatedSlurm::change(const JobInfo& /*job*/, const RetryPlan& plan,
                                   const std::optional<std::string>& comment) {
    if (comment) check_write_follows_read();
    return request([this, plan, comment, read = version_read_]() -> CallFailure {
        if (comment) write_comment(*comment, read);
        if (job.state != RunState::pending)
            return Failure::of_errno("slurmctld", job.state == RunState::failed ? ESRCH : EBUSY);
        job.request = plan.request;
        return std::nullopt;
    });
}

CallFailure SimulatedSlurm::requeue(const JobInfo& /*job*/) {
    return request([this]() -> CallFailure {
        if (job.state == RunState::pending) return Failure::of_errno("slurmctld", EALREADY);
        requeues += job.state == RunState::running ? 1 : 0;
        end_run(RunState::pending);
        return std::nullopt;
    });
}

CallFailure SimulatedSlurm::cancel(const JobInfo& /*job*/) {
    return request([this] {
        ++cancels;
        job.state = RunState::failed;
        return std::nullopt;
    });
}

Reading<JobInfo> SimulatedSlurm::load_waiting_tasks(std::uint32_t /*array_job*/) {
    if (auto failure = request([] { return std::nullopt; })) return *failure;
    read_at_ = now();
    JobInfo tasks = {{}, 1, MemoryRequest{MemoryRequest::Per::node, Bytes::mib(200)}, "", 0};
    tasks.uid = 1000;
    return tasks;
}

CallFailure SimulatedSlurm::size_waiting_tasks(std::uint32_t /*array_job*/, const JobInfo& /*tasks*/,
                                               const MemoryRequest& /*request*/) {
    check_write_follows_read();
    ++array_updates;
    return request([] { return std::nullopt; });
}

Reading<std::vector<TaskRun>> SimulatedSlurm::load_ended_tasks(std::uint32_t /*array_job*/, std::uint32_t /*owner*/) {
    if (auto failure = ask_accounting()) return *failure;
    return std::vector(5, TaskRun{1, RunState::completed, Bytes::mib(200), Record{NodePeak{{}, {Bytes::mib(20)}, {}}}});
}

CallFailure SimulatedSlurm::ask_accounting() {
    timeline_.run_until(now() + 20ms);
    return scenario_.accounting_away.has(now()) ? CallFailure(Failure{"slurmdbd", "no answer", ETIMEDOUT})
                                                : std::nullopt;
}

Reading<std::vector<AccountedRun>> SimulatedSlurm::load_runs(const JobInfo& /*job*/) {
    if (auto failure = ask_accounting()) return *failure;
    return std::vector<AccountedRun>();
}

Reading<std::string> SimulatedSlurm::load_accounted_comment(const JobInfo& /*job*/, std::time_t /*during_run*/) {
    if (auto failure = ask_accounting()) return *failure;
    if (!accounted_comment) return Failure{"slurmdbd", "the run has not ended there", ETIMEDOUT};
    return *accounted_comment;
}

CallFailure SimulatedSlurm::set_accounted_comment(const std::string& text) {
    if (auto failure = ask_accounting()) return failure;
    accounted_comment = text;
    return std::nullopt;
}

} // namespace oomwhy::test
