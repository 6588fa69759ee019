#pragma once

#include "monitor.h"

#include <condition_variable>
#include <thread>

namespace oomwhy {

struct NodeFiles {
    Reading<Descriptor> kernel_log;
    std::string mountinfo = "/proc/self/mountinfo";
    std::string own_membership = "/proc/self/cgroup";
};

// The thread that does all of the plugin's work. Hooks only leave it messages, so nothing is reported twice, and
// wait for it no longer than a deadline, so it cannot hold up a step.
class Watcher {
public:
    Watcher(Step step, std::shared_ptr<Slurm> slurm, NodeFiles node);
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher();

    // The first call waits for the baseline.
    void task_started(TaskStart task);
    // The last call waits for the report, while the user's stderr is still open.
    void task_exited(TaskExit exit);
    // False if the thread had not ended in time.
    bool finish();

    // These two are safe in a forked task.
    void announce_restart() const;
    const Reading<MarkChannel>& marks() const { return marks_; }

private:
    using Clock = Monitor::Clock;
    struct Inbox {
        std::vector<TaskStart> starts;
        std::vector<TaskExit> exits;
        std::optional<Clock::time_point> deadline; // Set when the step is ending.
    };
    enum class Phase { starting, watching, ended };

    void run(NodeFiles node);
    void watch(NodeFiles node);
    void take_inbox(Inbox& into);
    void enter(Phase phase);
    void ring() const;

    const Step step_;
    const std::shared_ptr<Slurm> slurm_;
    const Reading<MarkChannel> marks_;
    const Descriptor doorbell_;
    Reserve reserve_;
    std::uint32_t started_ = 0;
    std::uint32_t exited_ = 0;

    std::mutex mutex_;
    std::condition_variable phase_changed_;
    Inbox inbox_;
    Phase phase_ = Phase::starting;

    std::thread thread_;
};

} // namespace oomwhy
