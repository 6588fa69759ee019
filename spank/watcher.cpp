#include "watcher.h"

#include "evidence/cgroup/libcgroup_source.h"
#include "threads.h"

#include <sys/eventfd.h>

#include <algorithm>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;

constexpr auto baseline_patience = 2s;
constexpr auto ending_patience = 4500ms;
constexpr auto margin = 100ms;
// A forked task shares no memory with the watcher, only the doorbell, so its news is in the value.
constexpr eventfd_t restart_ring = 1ULL << 32U;

// Returns whether it had to sleep, in which case what is ready has only just happened.
bool sleep_until_ready(Monitor::Descriptors& watched, const Descriptor& doorbell,
                       std::optional<Monitor::Clock::time_point> timer) {
    std::array<pollfd, std::tuple_size_v<Monitor::Descriptors> + 1> polled{};
    std::copy(watched.begin(), watched.end(), polled.begin());
    polled.back() = {doorbell.number(), POLLIN, 0};
    const bool must_sleep = ::poll(polled.data(), polled.size(), 0) == 0;
    if (must_sleep) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(timer.value_or(Monitor::Clock::time_point()) -
                                                                       Monitor::Clock::now());
        const int timeout = timer ? static_cast<int>(std::max(left, 0ms).count()) : -1;
        if (::poll(polled.data(), polled.size(), timeout) < 0 && errno != EINTR) {
            throw std::system_error(errno, std::generic_category(), "poll");
        }
    }
    std::copy_n(polled.begin(), watched.size(), watched.begin());
    return must_sleep;
}

} // namespace

Watcher::Watcher(Step step, std::shared_ptr<Slurm> slurm, NodeFiles node)
    : step_(std::move(step)), slurm_(std::move(slurm)), marks_(MarkChannel::create(step_.task_count)),
      doorbell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!doorbell_) throw std::system_error(errno, std::generic_category(), "eventfd");
    if (!marks_) slurm_->log("oomwhy: tasks cannot leave marks: " + marks_.failure().text());
    inbox_.exits.reserve(step_.task_count); // A task's exit may come while the cgroup is full.
    load_libcgroup();
    thread_ = start_thread("oomwhy", [this, node = std::move(node)]() mutable { run(std::move(node)); });
}

Watcher::~Watcher() {
    finish();
    thread_.join();
}

void Watcher::ring() const {
    ::eventfd_write(doorbell_.number(), 1);
}

void Watcher::announce_restart() const {
    ::eventfd_write(doorbell_.number(), restart_ring);
}

void Watcher::task_started(TaskStart task) {
    std::unique_lock lock(mutex_);
    inbox_.starts.push_back(std::move(task));
    const bool is_first = started_++ == 0;
    if (is_first || started_ == step_.task_count) ring(); // No task runs until all have been started.
    if (is_first) phase_changed_.wait_for(lock, baseline_patience, [this] { return phase_ != Phase::starting; });
}

void Watcher::task_exited(TaskExit exit) {
    const bool is_last = ++exited_ >= step_.task_count;
    if (is_last) reserve_.release_all();
    {
        const std::lock_guard lock(mutex_);
        inbox_.exits.push_back(exit);
    }
    is_last ? static_cast<void>(finish()) : ring();
}

bool Watcher::finish() {
    reserve_.release_all();
    std::unique_lock lock(mutex_);
    if (!inbox_.deadline) inbox_.deadline = Clock::now() + ending_patience;
    const Clock::time_point deadline = *inbox_.deadline;
    ring();
    return phase_changed_.wait_until(lock, deadline, [this] { return phase_ == Phase::ended; });
}

void Watcher::enter(Phase phase) {
    const std::lock_guard lock(mutex_);
    phase_ = phase;
    phase_changed_.notify_all();
}

void Watcher::take_inbox(Inbox& into) {
    into.starts.clear();
    into.exits.clear();
    const std::lock_guard lock(mutex_);
    into.starts.swap(inbox_.starts);
    into.exits.swap(inbox_.exits);
    into.deadline = inbox_.deadline;
}

void Watcher::run(NodeFiles node) {
    try {
        watch(std::move(node));
    } catch (const std::exception& error) {
        slurm_->log(std::string("oomwhy: the watcher failed, and the job goes on without it: ") + error.what());
    }
    reserve_.release_all();
    enter(Phase::ended);
}

void Watcher::watch(NodeFiles node) {
    Reporter reporter(step_, slurm_);
    std::optional<Monitor> monitor;
    Inbox inbox;
    inbox.exits.reserve(step_.task_count);
    std::uint32_t exits = 0;
    // Done while slurmstepd sets up the step, since the first task waits for the rest.
    prepare_libcgroup();
    const Reading<std::string> mountinfo = read_file(node.mountinfo);
    while (!inbox.deadline) {
        Monitor::Descriptors watched;
        watched.fill({-1, 0, 0});
        if (monitor) watched = monitor->descriptors();
        const bool at_once = sleep_until_ready(watched, doorbell_, monitor ? monitor->next_timer() : std::nullopt);

        eventfd_t rings = 0;
        ::eventfd_read(doorbell_.number(), &rings);
        take_inbox(inbox);
        if (!monitor && !inbox.starts.empty()) {
            monitor.emplace(step_, reporter, reserve_, marks_, std::exchange(node.kernel_log, {}),
                            WatchedCgroups(inbox.starts.front().membership, mountinfo));
            enter(Phase::watching);
            monitor->prepare(read_file(node.own_membership));
        }
        if (!monitor) continue;
        for (const TaskStart& task : inbox.starts) monitor->add_task(task);
        if (rings >= restart_ring) reporter.remove_record_of_earlier_run();
        monitor->wake(watched, at_once);
        for (const TaskExit& exit : inbox.exits) monitor->task_exited(exit, ++exits == step_.task_count);
    }
    if (monitor) monitor->close(*inbox.deadline - margin);
}

} // namespace oomwhy
