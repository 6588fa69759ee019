#include "children/child.h"

#include <grp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

namespace oomwhy {
namespace {

bool become_user(const Step& step) {
    const uid_t uid = step.where.uid;
    if (uid == ::getuid()) return true;
    write_to_file("/proc/self/oom_score_adj", "0"); // The watcher has slurmstepd's.
    // Its memory is a copy of root's, which the user must not read or trace.
    return ::setgroups(step.groups.size(), step.groups.data()) == 0 && ::setresgid(step.gid, step.gid, step.gid) == 0 &&
           ::setresuid(uid, uid, uid) == 0 && ::prctl(PR_SET_DUMPABLE, 0) == 0;
}

// Only SIGKILL ends a process that is stopped.
bool be_killed_after(Time life) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    timer_t timer{};
    const itimerspec once = {{}, {life.count() / 1000, life.count() % 1000 * 1'000'000}};
    return ::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && ::timer_settime(timer, 0, &once, nullptr) == 0;
}

} // namespace

void Child::start(const char* name, std::initializer_list<int> kept, const Work& work) {
    auto [ours, theirs] = Channel::make_pair();
    pid_ = ::fork();
    if (pid_ > 0) channel_ = std::move(ours);
    if (pid_ != 0) return;
    ::prctl(PR_SET_NAME, name);
    std::vector<int> descriptors = kept;
    descriptors.push_back(theirs.descriptor());
    close_all_descriptors_but(descriptors);
    try {
        if (be_killed_after(longest_life_)) work(theirs);
    } catch (const std::exception&) {
        std::_Exit(1);
    }
    std::_Exit(0);
}

void Child::start_as_user(const Step& step, const char* name, std::initializer_list<int> kept, const Work& work) {
    start(name, kept, [&](const Channel& to_watcher) {
        if (become_user(step)) work(to_watcher);
    });
}

void Child::start_program(const std::string& path, std::vector<std::string> words) {
    if (auto started = Channel::start(path, std::move(words))) std::tie(channel_, pid_) = std::move(*started);
}

void Child::kill() {
    pollfd polled = {channel_.descriptor(), 0, 0};
    // While its socket is open, the id is still its own.
    if (is_running() && ::poll(&polled, 1, 0) == 0) ::kill(pid_, SIGKILL);
    dismiss();
}

} // namespace oomwhy
