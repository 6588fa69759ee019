#include "text/notes.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "model/tags.h"
#include "settings/settings.h"
#include "text/hints.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr Names<Refusal, 17> reasons = {{
    "this site has turned retries off",
    "it has had all of its retries",
    "it may not be requeued (--no-requeue, or the site's JobRequeue=0)",
    "heterogeneous, scrontab and federated jobs are never retried",
    "it was cancelled, requeued or timed out",
    "the cause is not certain",
    "a larger request would not cure this cause",
    "it already has the most memory that it can get",
    "the site's limits could not be read",
    "it would fail alike, and no other node can serve",
    "slurmctld did not do it",
    "the site refuses the larger request",
    "it was stopped with a signal",
    "its script exited with 0; with `set -e` and `set -o pipefail`, it fails when any command does",
    "if it runs again, it has the same request",
    "its output could not be read in time, to see whether someone had stopped it",
    "its batch step cannot learn of that without a record in the job's comment",
}};

std::string in_brackets(const std::optional<Failure>& problem) {
    return problem ? format(" ({})", printable(problem->reason, 120)) : "";
}

} // namespace

std::string further_kill_note(const Kill& kill, const StepIdentity& where) {
    return format("oomwhy: also killed for lack of memory ({}{}): {}", kill.verdict.certain ? "" : "probably ",
                  name_of(kill.verdict.cause), victim_phrase(kill, where));
}

std::string total_note(const StepIdentity& where, std::uint64_t processes, bool exact) {
    return format("oomwhy: in all, {}{} processes of {} were killed for lack of memory", exact ? "" : "at least ",
                  processes, step_on_node(where));
}

std::string incomplete_note(const StepIdentity& where, std::optional<std::uint32_t> task) {
    const std::string who = task && where.step != "batch" ? format("task {} of ", *task) : "";
    return format("oomwhy: {}{} exited with 0 after a kill for lack of memory: its results may be incomplete", who,
                  step_on_node(where));
}

std::string corrected_hint_note(const Incident& incident) {
    return format("oomwhy: the site does not allow the hint for {}; {}", step_on_node(incident.where),
                  hint_text(incident));
}

std::string cure_for_all_note(const Incident& incident) {
    const auto& victim = std::get<Kill>(incident.finding).victim;
    return format("oomwhy: a later kill{} calls for more: {}", victim ? ", of " + in_quotes(victim->name) + ',' : "",
                  hint_text(incident));
}

std::string idle_note(const StepIdentity& where, std::chrono::milliseconds idle_time, bool will_be_retried) {
    return format("oomwhy: {} has done nothing on {} for {} s since it lost a process, and may be waiting for it: {} "
                  "[may-be-hung]",
                  job_phrase(where), printable(where.node), idle_time.count() / 1000,
                  will_be_retried ? "if so, it runs again when it reaches its time limit"
                                  : "if so, cancel it, or it stays until its time limit");
}

std::string lost_task_note(const StepIdentity& where, std::uint32_t task, bool is_sure, bool will_be_retried) {
    const char* end = will_be_retried ? "the job runs again only at its time limit" : "it stays until its time limit";
    const char* cure = "srun --kill-on-bad-exit ends a step that loses a task";
    if (!is_sure)
        return format("oomwhy: if other nodes of {} wait for task {}, {}; {}", step_phrase(where), task, end, cure);
    return format("oomwhy: {} goes on without task {}: if the others wait for it, {}; {} [may-be-hung]",
                  step_phrase(where), task, end, cure);
}

std::string near_limit_note(const StepIdentity& where, const NearLimit& level, int signal,
                            const Reading<std::vector<std::string>>& receivers) {
    std::string sent;
    if (signal != 0 && receivers && !receivers->empty()) {
        sent = format("; sending {} to {}", signal_name(signal), join(*receivers, ", "));
    } else if (signal != 0) {
        sent = format("; {} is not sent, since {}", signal_name(signal),
                      receivers ? "no process there handles it" : printable(receivers.failure().text(), 120));
    }
    return format("oomwhy: {} uses {} of its {} on {}, without file cache{} [near-limit]",
                  level.of_step ? step_phrase(where) : job_phrase(where), rounded_size(level.need),
                  exact_size(level.limit), printable(where.node), sent);
}

std::string usage_note(const StepIdentity& where, const StepUsage& usage, std::optional<MemoryRequest> next_request) {
    const auto& [memory, peak, swap] = usage;
    const std::string in_swap = peak && swap >= peak->size / 20 ? format(", {} of it in swap", rounded_size(swap)) : "";
    const std::string most =
        peak          ? format("peaked at {} or so, without file cache{}", rounded_size(peak->size), in_swap)
        : memory.peak ? format("peaked at {}, with file cache", rounded_size(*memory.peak))
                      : format("has no known peak ({})", printable(memory.peak.failure().text(), 200));
    const std::string advice =
        next_request ? format("; {} should do for it next time", request_phrase(*next_request)) : "";
    const std::string limit = !memory.limit                  ? "its limit is unknown"
                              : memory.limit->is_unlimited() ? "it has no limit"
                                                             : "its limit is " + exact_size(*memory.limit);
    return format("oomwhy: {} {}{}; {}{}", step_on_node(where), most, advice, limit, peak ? peak_tag(*peak) : "");
}

std::optional<std::string> audit_note(const StepIdentity& where, bool of_step, const Audit& audit) {
    if (audit.result != AuditResult::mismatch && audit.result != AuditResult::not_checked) return std::nullopt;
    return format("oomwhy: the memory limit of {} on {} is {}{}", of_step ? step_phrase(where) : job_phrase(where),
                  printable(where.node), audit_phrase(audit),
                  audit.result == AuditResult::mismatch ? " [limit-mismatch]" : "");
}

std::string swap_note(const StepIdentity& where, const SwapAudit& swap) {
    return format("oomwhy: the swap of {} on {} is {} [limit-mismatch]", job_phrase(where), printable(where.node),
                  swap_phrase(swap));
}

std::string requeue_note(const StepIdentity& where, const RetryPlan& plan, const std::optional<Failure>& problem) {
    const std::string change = problem        ? ", but could not be changed" + in_brackets(problem)
                               : plan.request ? " with " + request_phrase(*plan.request) +
                                                    (plan.adds_cpus ? ", which here means more CPUs" : "")
                               : !plan.node_to_avoid.empty() ? " on a node other than " + printable(plan.node_to_avoid)
                                                             : " as it is";
    return format("oomwhy: {} will run again{}", job_phrase(where), change);
}

std::string refusal_note(const StepIdentity& where, Refusal refusal, const std::optional<Failure>& problem) {
    const std::string what = refusal == Refusal::requeued_by_others ? "was preempted or requeued, and not by oomwhy"
                             : refusal == Refusal::kill_is_unknown_to_script
                                 ? "gets no retry for what happened on " + printable(where.node)
                                 : "is not run again";
    return format("oomwhy: {} {}: {}{} [not-retried]", job_phrase(where), what, reasons.of(refusal),
                  in_brackets(problem));
}

std::string unanswered_requeue_note(const StepIdentity& where) {
    return format("oomwhy: {} may or may not run again: slurmctld has not answered the request", job_phrase(where));
}

std::string stuck_note(const StepIdentity& where, const JobInfo& job, bool was_cancelled) {
    const std::string request = job.request ? " with " + request_phrase(*job.request) : "";
    return was_cancelled ? format("oomwhy: {} cannot start{} ({}), so it was cancelled [stuck]", job_phrase(where),
                                  request, printable(job.reason))
                         : format("oomwhy: {} has not started again{} ({}): if that never clears, lower the request or "
                                  "cancel it [stuck]",
                                  job_phrase(where), request, printable(job.reason));
}

std::string retried_note(const StepIdentity& where, const Record& record, const JobInfo& job) {
    const std::string node = printable(record.where().node);
    const Cause cause = record.cause().value();
    const auto limit = full_limit_of(record.incident()->finding)->size;
    const bool needed_more = cause == Cause::job_limit || cause == Cause::near_limit;
    const bool was_unlucky = cause == Cause::node_memory || cause == Cause::parent_limit;
    const std::string what =
        needed_more ? format("{} its {}limit on {}", cause == Cause::job_limit ? "reached" : "was warned near",
                             limit ? exact_size(*limit) + " " : "", node)
                    : format("lost a process on {}{} ({})", node, was_unlucky ? " through no fault of its own" : "",
                             name_of(cause));
    const bool has_moved = std::find(job.nodes.begin(), job.nodes.end(), record.where().node) == job.nodes.end();
    const std::string change = (needed_more || record.size_keys.requested) && job.request
                                   ? "has " + request_phrase(*job.request)
                               : has_moved ? "is on another node"
                                           : "is unchanged";
    return format("oomwhy: run {} of {} {}; this run {} [retried]", record.run + 1, job_phrase(where), what, change);
}

std::string unrecorded_retry_note(const StepIdentity& where, const JobInfo& job) {
    return format(
        "oomwhy: this is run {} of {}{}; with no record in its comment, the reason is only in slurmd's log [retried]",
        job.restarts + 1, job_phrase(where), job.request ? ", with " + request_phrase(*job.request) : "");
}

} // namespace oomwhy
