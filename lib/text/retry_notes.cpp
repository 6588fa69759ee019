#include "text/retry_notes.h"

#include "base/escape.h"
#include "base/format.h"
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
    const std::string what =
        needed_more ? format("{} its {}limit on {}", cause == Cause::job_limit ? "reached" : "was warned near",
                             limit ? exact_size(*limit) + " " : "", node)
                    : format("lost a process on {} through no fault of its own ({})", node, name_of(cause));
    const bool has_moved = std::find(job.nodes.begin(), job.nodes.end(), record.where().node) == job.nodes.end();
    const std::string change = needed_more && job.request ? "has " + request_phrase(*job.request)
                               : has_moved                ? "is on another node"
                                                          : "is unchanged";
    return format("oomwhy: run {} of {} {}; this run {} [retried]", record.run + 1, job_phrase(where), what, change);
}

std::string unrecorded_retry_note(const StepIdentity& where, const JobInfo& job) {
    return format(
        "oomwhy: this is run {} of {}{}; with no record in its comment, the reason is only in slurmd's log [retried]",
        job.restarts + 1, job_phrase(where), job.request ? ", with " + request_phrase(*job.request) : "");
}

} // namespace oomwhy
