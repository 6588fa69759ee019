#include "policy/retry.h"

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "policy/next_request.h"
#include "policy/sizing.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

using Decision = std::variant<RetryPlan, Refusal>;

Decision plan_larger_request(const Advice& advice, const JobInfo& job, Bytes share) {
    const bool was_lowered = advice.hint == Hint::limit_was_lowered || (job.lowers_its_memory && job.was_resized);
    if (advice.hint == Hint::tell_administrators || was_lowered) return Refusal::memory_cannot_help;
    if (!job.request || job.request->size == Bytes()) return Refusal::at_ceiling;
    // A size above a limit is accepted, and the job then waits for ever.
    const auto ceiling = find_ceiling(*job.request, share, job);
    if (!ceiling) return Refusal::ceiling_unknown;

    // The job keeps its own option, where a hint may give --mem for the same memory.
    Bytes wanted = request_after_kill(job.request->size);
    if (const auto next = advice.next_request(); next && next->per == job.request->per) {
        wanted = next->size;
    } else if (next && next->per == MemoryRequest::Per::node && share > Bytes()) {
        wanted = round_up_request(job.request->size.scaled(next->size, share));
    }
    const Bytes size = std::min(wanted, ceiling->size);
    if (size <= job.request->size) return Refusal::at_ceiling;
    const MemoryRequest request = {job.request->per, size};
    if (!exceeded_max_per_cpu(request, job)) {
        const Bytes wanted_here = request.on_node(*job.request, share);
        return RetryPlan{request, {}, false, wanted_here > Bytes() && wanted_here <= job.site_limits->sure_to_start};
    }
    if (request.per == MemoryRequest::Per::node) return RetryPlan{request, {}, true};
    // Slurm would divide a --mem-per-cpu among the new CPUs, and a step that names its CPUs would get less than before.
    const Bytes on_node = std::max(share, job.memory.value_or(Bytes()) / job.node_count);
    return RetryPlan{MemoryRequest{MemoryRequest::Per::node, on_node.scaled(size, job.request->size)}, {}, true};
}

Decision plan_other_node(const Incident& incident, const JobInfo& job) {
    if (incident.kill()->within_allocation != true) return Refusal::cause_is_uncertain;
    if (job.site_limits && job.site_limits->spare_nodes > 0 && !job.is_tied_to_nodes)
        return RetryPlan{{}, incident.where.node};
    return incident.advice.hint == Hint::node_too_small ? Decision(Refusal::no_other_node) : RetryPlan{};
}

Decision plan_for_cause(const Incident& incident, const JobInfo& job, Bytes share) {
    const Verdict kill = verdict_for_retry(incident);
    if (!kill.certain) return Refusal::cause_is_uncertain;
    switch (kill.cause) {
    case Cause::job_limit: return plan_larger_request(incident.advice, job, share);
    case Cause::node_memory:
    case Cause::parent_limit: return plan_other_node(incident, job);
    case Cause::undetermined: return Refusal::cause_is_uncertain;
    default: return Refusal::memory_cannot_help;
    }
}

// Whatever the cause, the job might have lived with what its owner asked for.
Decision with_owners_request(const Decision& usual, MemoryRequest requested, const JobInfo& job, Bytes share) {
    if (const auto ceiling = find_ceiling(*job.request, share, job))
        requested.size = std::min(requested.size, ceiling->size);
    RetryPlan plan = std::holds_alternative<RetryPlan>(usual) ? std::get<RetryPlan>(usual) : RetryPlan();
    const MemoryRequest planned = plan.request.value_or(*job.request);
    if (planned.per != requested.per || planned.size >= requested.size) return usual;
    plan.request = requested;
    plan.is_sure_to_start =
        job.site_limits && share > Bytes() && requested.on_node(*job.request, share) <= job.site_limits->sure_to_start;
    return plan;
}

} // namespace

Verdict verdict_for_retry(const Incident& incident) {
    if (incident.kill() != nullptr) return incident.kill()->verdict;
    return {is_at_step_limit(incident.finding) ? Cause::step_limit : Cause::job_limit};
}

Decision decide_retry(const Incident& incident, const JobInfo& job, const RetryConditions& run) {
    const bool was_lowered = run.size_keys.is_lowered(job.request);
    if (run.has_succeeded && !was_lowered) return Refusal::script_succeeded;
    const bool hung_until_time_limit = job.state == RunState::timeout && run.was_idle;
    if (job.state != RunState::running && !hung_until_time_limit) return Refusal::not_running;
    if (run.was_stopped && !hung_until_time_limit) return Refusal::was_stopped;
    if (job.kind != JobInfo::Kind::batch) return Refusal::not_plain_batch_job;
    if (!job.may_requeue) return Refusal::not_requeueable;
    // Nobody can reset the controller's count. A retry of the same size can leave no trace, so there it alone counts.
    const bool gets_more = was_lowered || verdict_for_retry(incident).cause == Cause::job_limit;
    const std::uint32_t excused = gets_more ? std::min(run.other_requeues, job.restarts) : 0;
    if (job.restarts - excused >= run.allowed) return Refusal::no_retries_left;
    const Decision usual = plan_for_cause(incident, job, run.share);
    return was_lowered ? with_owners_request(usual, *run.size_keys.requested, job, run.share) : usual;
}

std::uint32_t count_other_requeues(const std::vector<AccountedRun>& runs, const JobInfo& job) {
    std::uint32_t count = 0;
    // Rows before these are of an older job with the same id.
    for (std::size_t index = runs.size() - std::min<std::size_t>(runs.size(), job.restarts + 1);
         index + 1 < runs.size(); ++index) {
        const auto& next = runs[index + 1].memory ? runs[index + 1].memory : job.memory;
        if (!runs[index].has_retry_key && runs[index].memory && next && next <= runs[index].memory) ++count;
    }
    return count;
}

bool ended_by_outside_signal(int wait_status, int expected) {
    const int signal = ending_signal(wait_status);
    if (signal == expected) return false;
    // A shell's 137 is the usual end after a kill, and a launcher's 143 the end of the ranks that were left.
    if (!WIFSIGNALED(wait_status)) return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT;
    return signal != SIGABRT && signal != SIGSEGV && signal != SIGBUS && signal != SIGPIPE;
}

// "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-12-26T10:41:07 ***". 26.05 adds "DUE to SIGNAL Terminated".
bool output_shows_signal(std::string_view output, std::uint32_t job, std::string_view since) {
    const std::string start = format("*** JOB {} ON ", job);
    for (std::size_t at = 0; (at = output.find(start, at)) != npos; ++at) {
        std::string_view rest = output.substr(at + start.size());
        take_word(rest);
        if (consume(rest, " CANCELLED AT ") && take_word(rest) >= since &&
            (starts_with(rest, " ***") || starts_with(rest, " DUE to SIGNAL"))) {
            return true;
        }
    }
    return false;
}

// "QOSMaxMemoryPerJob", "AssocGrpMemLimit" or "Priority"
Wait judge_wait(const JobInfo& job) {
    const std::string& reason = job.reason;
    if (contains(job.partition, ",") || contains(job.qos, ",")) return Wait::ordinary;
    if (has_item("None,BeginTime,Cleaning", reason)) return Wait::too_early_to_tell;
    if (has_item("MaxMemPerLimit,PartitionConfig,BadConstraints", reason)) return Wait::never_ends;
    const bool is_of_size =
        contains(reason, "Mem") || contains(reason, "Billing") || contains(reason, "Cpu") || contains(reason, "CPU");
    if (is_of_size && (contains(reason, "PerJob") || contains(reason, "PerNode"))) return Wait::never_ends;
    // Other jobs count towards a group's limit too, and nodes come back.
    return is_of_size || starts_with(reason, "ReqNodeNotAvail") ? Wait::may_never_end : Wait::ordinary;
}

bool waits_alike(const JobInfo& job, const JobInfo& before) {
    const auto wait_of = [](const JobInfo& one) {
        return std::tuple(one.state, one.restarts, one.reason, one.partition, one.qos,
                          one.request.value_or(MemoryRequest{}).size);
    };
    return job.state == RunState::pending && wait_of(job) == wait_of(before);
}

} // namespace oomwhy
