#include "decisions/retry_decision.h"

#include "decisions/job_lookup.h"
#include "model/record.h"
#include "text/notes.h"

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

// The news of a step's end on another node can reach the controller after srun has returned.
constexpr Time other_nodes_delay{1000};

Bytes size_of(const RetryPlan& plan) {
    return plan.request ? plan.request->size : Bytes();
}

} // namespace

bool RetryDecision::had_kill_here() const {
    return incidents_.kills().processes > 0 ||
           (end_.record_of_other_step && end_.record_of_other_step->incident()->kill() != nullptr);
}

std::optional<Time> RetryDecision::delay_of_retry() const {
    if (!step_.may_retry() || stands_as_success()) return std::nullopt;
    if (end_.job_had_oom || end_.record_of_other_step || end_.was_warned) return Time();
    return step_.job_node_count > 1 ? std::optional(other_nodes_delay) : std::nullopt;
}

std::optional<Refusal> RetryDecision::plain_refusal() const {
    if (!had_kill_here()) return std::nullopt;
    if (!step_.may_retry()) return Refusal::site_forbids;
    return stands_as_success() ? std::optional(Refusal::script_succeeded) : std::nullopt;
}

std::vector<Record> RetryDecision::records_of_steps(const JobInfo& job) const {
    std::vector<Record> records;
    // The comment is the user's text. Of this node, the kernel has to agree; of another, the job has to be on it.
    const auto record = split_comment(job.comment, step_.where.job).record;
    if (record && record->cause().value_or(Cause::stalled) != Cause::stalled && record->run == job.restarts) {
        const std::string_view node = record->where().node;
        // Once a job has ended, the controller lists only the nodes that it has not yet left.
        const bool is_jobs = std::count(job.nodes.begin(), job.nodes.end(), node) != 0 ||
                             (job.state != RunState::running && step_.job_node_count > 1);
        if (node == step_.where.node ? end_.job_had_oom : is_jobs) records.push_back(*record);
    }
    if (end_.record_of_other_step) records.push_back(*end_.record_of_other_step);
    return records;
}

bool RetryDecision::has_hung(const JobInfo& job) const {
    const std::vector<Record> records = records_of_steps(job);
    const auto& unfinished = end_.unfinished_steps;
    return end_.was_idle || std::any_of(records.begin(), records.end(), [&](const Record& record) {
               return record.lost_task && std::count(unfinished.begin(), unfinished.end(), record.where().step) != 0;
           });
}

std::vector<Incident> RetryDecision::kills(const JobInfo& job, const std::vector<AccountedRun>& runs) const {
    std::vector<Incident> kills;
    for (const Record& record : records_of_steps(job)) kills.push_back(*record.incident());
    for (const Incident& incident : incidents_.all()) {
        if (std::holds_alternative<Kill>(incident.finding)) kills.push_back(incident);
    }
    const bool slurm_saw_kill_elsewhere = job.node_count > 1 && job.had_killed_step &&
                                          (job.restarts == 0 || (!runs.empty() && runs.back().has_killed_step));
    // All that is known then is that the job needs more.
    if (kills.empty() && ((end_.was_warned && end_.script_status() != 0) || slurm_saw_kill_elsewhere))
        kills.push_back({step_.where, FailureAfterWarning()});
    return kills;
}

std::optional<LoadLimits> RetryDecision::limits_for_retry(const JobInfo& job) const {
    const std::vector<Incident> known = kills(job);
    if ((known.empty() && !job.had_killed_step) || !job.request) return std::nullopt;
    LoadLimits query = limits_query(step_, job, request_after_kill(share()));
    query.needs_all_nodes = job.node_count > 1;
    if (const SizeKeys& keys = step_.plan.keys; keys.is_lowered(job.request))
        query.wanted = std::max(*query.wanted, keys.requested->on_node(*job.request, share()));
    for (const Incident& kill : known) {
        if (verdict_for_retry(kill).cause != Cause::job_limit) query.needs_all_nodes = true;
        if (const auto next = kill.advice.next_request())
            query.wanted = std::max(*query.wanted, next->on_node(*job.request, share()));
    }
    return query;
}

bool RetryDecision::needs_accounted_runs(const JobInfo& job) const {
    const bool may_be_used_up = job.restarts >= allowed_retries();
    return job.restarts > 0 && (kills(job).empty() ? job.had_killed_step : may_be_used_up);
}

std::variant<RetryPlan, Refusal> RetryDecision::decide(const JobInfo& job, const std::vector<AccountedRun>& runs,
                                                       bool output_shows_signal) const {
    const int expected_signal = end_.may_be_victim ? SIGKILL : end_.was_warned ? step_.settings.warning.signal : 0;
    const RetryConditions run = {allowed_retries(),
                                 share(),
                                 count_other_requeues(runs, job),
                                 output_shows_signal || ended_by_outside_signal(end_.script_status(), expected_signal),
                                 has_hung(job),
                                 step_.plan.keys,
                                 end_.script_status() == 0};
    std::optional<std::variant<RetryPlan, Refusal>> best;
    for (const Incident& kill : kills(job, runs)) {
        const auto decision = decide_retry(kill, job, run);
        const auto* plan = std::get_if<RetryPlan>(&decision);
        const auto* largest = best ? std::get_if<RetryPlan>(&*best) : nullptr;
        if (!best || (plan != nullptr && (largest == nullptr || size_of(*plan) > size_of(*largest)))) best = decision;
    }
    return best.value();
}

std::string restart_note(const Step& step, const JobInfo& job) {
    if (job.restarts == 0) return {};
    const SplitComment comment = split_comment(job.comment, step.where.job);
    if (comment.record && comment.record->cause() && comment.record->retry && comment.record->run + 1 == job.restarts)
        return retried_note(step.where, *comment.record, job);
    return keeps_record(comment, step.settings.comment) ? "" : unrecorded_retry_note(step.where, job);
}

} // namespace oomwhy
