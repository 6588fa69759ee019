#include "step/job_record.h"

#include "policy/merge.h"

namespace oomwhy {

std::optional<bool> speaks_for_step(const Step& step, const Findings& findings, const JobInfo& job) {
    const SplitComment comment = split_comment(job.comment, step.where.job);
    if (!step.is_wide() || findings.is_empty() || !keeps_record(comment, step.settings.comment)) return std::nullopt;
    const auto run = run_of_step(step.start_time, job);
    if (!run || !record_stands(comment, findings.record()->cause().value(), *run)) return run.has_value();
    // A record of an earlier step shows nothing of this one.
    if (comment.record->where().step != step.where.step) return std::nullopt;
    return comment.record->where().node == step.where.node;
}

LoadLimits limits_query(const Step& step, const JobInfo& job, Bytes wanted) {
    const Bytes share = step.allocation.job.optional().value_or(Bytes());
    return {step.urgency_of(Urgency::ceiling), job, wanted, false, share, step.partitions, step.qos};
}

std::optional<LoadLimits> limits_for_hints(const Step& step, Findings findings, const JobInfo& job) {
    if (!job.request || speaks_for_step(step, findings, job) == false) return std::nullopt;
    findings.set_job(job);
    std::optional<Bytes> wanted;
    for (const Incident& incident : findings.all()) {
        const Advice& advice = incident.advice;
        if (advice.step || !advice.next_size) continue;
        const MemoryRequest next = {advice.option.value_or(job.request->per), *advice.next_size};
        wanted = std::max(wanted.value_or(Bytes()), next.on_node(*job.request, advice.job.allocated.value_or(Bytes())));
    }
    return wanted ? std::optional(limits_query(step, job, *wanted)) : std::nullopt;
}

bool record_may_be_missing(const Step& step, const Reading<JobInfo>& job) {
    return !job || !job->comment_is_accounted ||
           !keeps_record(split_comment(job->comment, step.where.job), step.settings.comment);
}

} // namespace oomwhy
