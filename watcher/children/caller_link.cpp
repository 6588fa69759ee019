#include "children/caller_link.h"

#include "children/site_logs.h"

#include <unistd.h>

#include <csignal>

namespace oomwhy {

void CallerLink::start() {
    process_.start("oomwhy-call", {program_->number()}, [this](const Channel& to_watcher) {
        const int program = ::fcntl(program_->number(), F_DUPFD_CLOEXEC, Channel::inherited_descriptor + 1);
        if (const auto log = open_slurmd_log(step_)) ::dup2(log->number(), STDERR_FILENO); // For Slurm's own errors.
        ::dup2(::fcntl(to_watcher.descriptor(), F_DUPFD_CLOEXEC, program), Channel::inherited_descriptor);
        std::signal(SIGCHLD, SIG_DFL);
        ::execl(("/proc/self/fd/" + std::to_string(program)).c_str(), "oomwhy-call", OOMWHY_BUILD_NAME,
                step_.where.node.c_str(), std::to_string(step_.where.job).c_str(), nullptr);
    });
}

void CallerLink::send(Call call) {
    failure_ = !step_.settings.rpc ? Failure{"slurmctld", "not asked, as the site has set rpc=off"}
               : !program_         ? program_.failure()
                                   : Failure{"oomwhy-call", "it gave no answer", ETIMEDOUT};
    if (step_.settings.rpc && program_ && !process_.is_running()) start();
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
