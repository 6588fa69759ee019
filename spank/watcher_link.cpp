#include "watcher_link.h"

#include "slurmstepd.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace oomwhy {

void WatcherLink::start(const StepStart& start, int marks) {
    auto started = Channel::start(OOMWHY_WATCHER_PATH, {"oomwhy-watch", OOMWHY_BUILD_NAME});
    if (!started) return slurm_info("oomwhy: the watcher did not start: %s", started.failure().text().c_str());
    std::tie(channel_, process_group_) = std::move(*started);
    stderr_socket_ = Channel::make_pair();
    std::vector<int> descriptors = {stderr_socket_.second.descriptor()};
    if (marks >= 0) descriptors.push_back(marks);
    channel_.send(start, descriptors);
}

void WatcherLink::send(PluginMessage message, const std::vector<int>& descriptors) const {
    channel_.send(std::move(message), descriptors);
}

void WatcherLink::lend_stderr() const {
    stderr_socket_.first.send(true, {STDERR_FILENO});
}

std::optional<WatcherMessage> WatcherLink::wait_for(std::initializer_list<WatcherMessage> wanted, Time longest) {
    const Time deadline = clock_now() + longest;
    while (const auto message = channel_.receive<WatcherMessage>(std::max(deadline - clock_now(), Time()))) {
        // The process that was started has left a child in its place, where Slurm takes it for no part of the job.
        ::waitpid(process_group_, nullptr, WNOHANG);
        has_reported_ = has_reported_ || message == WatcherMessage::reported;
        if (std::find(wanted.begin(), wanted.end(), *message) != wanted.end()) return message;
    }
    return std::nullopt;
}

// One that was stopped would stay for ever. While its socket is open, the id is still its own.
void WatcherLink::resume() const {
    if (channel_.is_open()) ::kill(-process_group_, SIGCONT);
}

bool WatcherLink::finish(LastTaskExit last_exit, Time longest) {
    send(last_exit);
    const bool is_done = wait_for({WatcherMessage::done}, longest).has_value();
    stderr_socket_.second.receive<bool>({});
    for (const WatcherMessage message : channel_.stop_receiving<WatcherMessage>())
        has_reported_ = has_reported_ || message == WatcherMessage::reported;
    if (!is_done) resume();
    if (!is_done && process_group_ != 0) {
        slurm_info("oomwhy: the watcher %s", channel_.is_open() ? "is late, and the step ends without it"
                                                                : "ended early, or is of another release");
    }
    return has_reported_;
}

} // namespace oomwhy
