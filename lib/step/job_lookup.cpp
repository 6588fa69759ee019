#include "step/job_lookup.h"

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

} // namespace oomwhy
