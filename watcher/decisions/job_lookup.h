// What a step asks the controller about its job, and what it makes of the answer.
#pragma once

#include "decisions/incidents.h"

#include <functional>

namespace oomwhy {

// Reads the job from the controller, and then the site's limits if they are needed.
class JobLookup {
public:
    struct Result {
        Reading<JobInfo> job;
        Time begun{};
        CallFailure unread_limits = {};
    };
    using LimitsQuery = std::function<std::optional<LoadLimits>(const JobInfo&)>;

    explicit JobLookup(const Step& step) : step_(step) {}

    void want_by(Time latest) { due_.set_no_later(latest); }
    bool is_wanted() const { return due_.is_set() || result_; }
    Timer timer() const { return query_ ? Timer(Time()) : due_; }

    std::optional<Call> next_call(Time now);
    // Nothing while the limits are still to come.
    std::optional<Result> take(const Answer& answer, const LimitsQuery& limits_query);

private:
    const Step& step_;
    Timer due_;
    std::optional<Result> result_; // While it is under way.
    std::optional<LoadLimits> query_;
    Reading<SiteLimits> limits_ = JobInfo().site_limits; // The last that were read.
};

// Which node prints a wide step's full report. It is known only where the comment shows who was first.
enum class Speaker { unknown, this_node, other_node };
Speaker speaker_of(const Step& step, const StepIncidents& incidents, const JobInfo& job);

LoadLimits limits_query(const Step& step, const JobInfo& job, Bytes wanted);
// Nothing unless this node has a hint that the site's limits could lower.
std::optional<LoadLimits> limits_for_hints(const Step& step, StepIncidents incidents, const JobInfo& job);

} // namespace oomwhy
