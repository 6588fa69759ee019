#include "children/caller_link.h"

namespace oomwhy {

void CallerLink::send(Call call) {
    failure_ = !step_.settings.rpc ? Failure{"slurmctld", "not asked, as the site has set rpc=off"}
               : !program_         ? program_.failure()
                                   : Failure{"oomwhy-call", "it gave no answer", ETIMEDOUT};
    if (step_.settings.rpc && program_ && !process_.is_running()) {
        process_.start_program(
            "/proc/self/fd/" + std::to_string(program_->number()),
            {"oomwhy-call", OOMWHY_BUILD_NAME, step_.where.node, std::to_string(step_.where.job), step_.log_path});
    }
    process_.send(std::move(call)) ? timer_.clear() : timer_.set({});
}

void CallerLink::abandon() {
    failure_.reset();
    process_.kill();
}

std::optional<Answer> CallerLink::take_answer(bool is_ready, Time now) {
    constexpr Time longest_idle{6000}; // A kill's record is written within this time.
    auto answer = is_ready ? process_.receive<Answer>() : std::nullopt;
    if (timer_.take_if_due(now)) process_.dismiss();
    if (!failure_ || (!answer && process_.is_running())) return std::nullopt;
    if (answer) timer_.set(now + longest_idle);
    const Failure failure = *std::exchange(failure_, std::nullopt);
    return answer ? answer : Answer(failure);
}

} // namespace oomwhy
