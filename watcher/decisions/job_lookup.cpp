#include "decisions/job_lookup.h"

#include "policy/merge.h"

namespace oomwhy {

std::optional<Call> JobLookup::next_call(Time now) {
    if (query_) return *std::exchange(query_, std::nullopt);
    if (!due_.take_if_due(now)) return std::nullopt;
    result_ = Result{{}, now};
    return LoadJob{step_.urgency_of(Urgency::record)};
}

std::optional<JobLookup::Result> JobLookup::take(const Answer& answer, const LimitsQuery& limits_query) {
    Reading<JobInfo>& job = result_.value().job;
    if (job) {
        limits_ = reading_of<SiteLimits>(answer);
        if (!limits_) result_->unread_limits = limits_.failure();
    } else {
        job = reading_of<JobInfo>(answer);
        if (job) query_ = limits_query(*job);
        if (query_) return std::nullopt;
    }
    if (job) (*job).site_limits = limits_;
    return std::exchange(result_, std::nullopt);
}

Speaker speaker_of(const Step& step, const StepIncidents& incidents, const JobInfo& job) {
    const SplitComment comment = split_comment(job.comment, step.where.job);
    if (!step.is_wide() || incidents.is_empty() || !keeps_record(comment, step.settings.comment))
        return Speaker::unknown;
    const auto run = run_of_step(step.start_time, job);
    if (!run) return Speaker::other_node;
    if (!record_stands(comment, incidents.record()->cause().value(), *run)) return Speaker::this_node;
    // A record of an earlier step shows nothing of this one.
    if (comment.record->where().step != step.where.step) return Speaker::unknown;
    return comment.record->where().node == step.where.node ? Speaker::this_node : Speaker::other_node;
}

LoadLimits limits_query(const Step& step, const JobInfo& job, Bytes wanted) {
    const Bytes share = step.allocation.job.optional().value_or(Bytes());
    return {step.urgency_of(Urgency::ceiling), job, wanted, false, share, step.partitions, step.qos};
}

std::optional<LoadLimits> limits_for_hints(const Step& step, StepIncidents incidents, const JobInfo& job) {
    if (!job.request || speaker_of(step, incidents, job) == Speaker::other_node) return std::nullopt;
    incidents.set_job(job);
    std::optional<Bytes> wanted;
    for (const Incident& incident : incidents.all()) {
        const Advice& advice = incident.advice;
        if (advice.step || !advice.next_size) continue;
        const MemoryRequest next = {advice.option.value_or(job.request->per), *advice.next_size};
        wanted = std::max(wanted.value_or(Bytes()), next.on_node(*job.request, advice.job.allocated.value_or(Bytes())));
    }
    return wanted ? std::optional(limits_query(step, job, *wanted)) : std::nullopt;
}

} // namespace oomwhy
