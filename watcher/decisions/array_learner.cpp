#include "decisions/array_learner.h"

#include "base/format.h"

namespace oomwhy {
namespace {

// For accounting to hear of this task, and of those that ran beside it.
constexpr Time accounting_delay{3000};

} // namespace

void ArrayLearner::step_was_released(Time now) {
    const auto& requested = step_.plan.keys.requested;
    const auto& request = step_.allocation.request;
    const bool is_learner = step_.where.array_task && step_.plan.learners.count(*step_.where.array_task) != 0;
    if (!is_learner || !step_.may_retry() || !requested || !request || !step_.allocation.job) return;
    // With memory for each CPU, the nodes of a job can differ.
    if (request->per == requested->per && (request->per == MemoryRequest::Per::node || step_.job_node_count == 1))
        due_.set(now + accounting_delay);
}

std::optional<Call> ArrayLearner::next_call(Time now) {
    if (!due_.take_if_due(now)) return std::nullopt;
    const MemoryRequest& request = step_.allocation.request.value();
    const std::uint64_t shares = request.per == MemoryRequest::Per::node
                                     ? 1
                                     : step_.allocation.job->count() / std::max<std::uint64_t>(request.size.count(), 1);
    return SizeWaitingTasks{step_.where.array_job.value(), step_.where.uid, step_.size_plan,
                            std::max<std::uint64_t>(shares, 1)};
}

void ArrayLearner::take(const Answer& answer) {
    const std::string tasks = format("oomwhy: the tasks of array {} that still wait", step_.where.array_job.value());
    const auto sized = reading_of<WaitingTasksSized>(answer);
    if (!sized) return effects_.log(format("{} keep their size, since {}", tasks, sized.failure().text()));
    if (sized->request) effects_.log(format("{} now ask for {}", tasks, request_phrase(*sized->request)));
}

} // namespace oomwhy
