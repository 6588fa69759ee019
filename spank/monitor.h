#pragma once

#include "evidence/headroom.h"
#include "evidence/kill_observer.h"
#include "evidence/mark_channel.h"
#include "reporter.h"
#include "reserve.h"

#include <poll.h>

namespace oomwhy {

struct NodeFiles {
    Reading<Descriptor> kernel_log;
    std::string mountinfo = "/proc/self/mountinfo";
    std::string own_membership = "/proc/self/cgroup";
};

// Decides when it is safe and worthwhile to look at the step, and takes what it finds to the reporter.
// All of it runs in the watcher's thread.
class Monitor {
public:
    using Clock = std::chrono::steady_clock;
    using Descriptors = std::array<pollfd, 4>;

    // Takes the baseline, from the cgroups of the first task.
    Monitor(const Step& step, Reporter& reporter, Reserve& reserve, const Reading<MarkChannel>& marks, NodeFiles node,
            const TaskStart& first_task);
    // What can wait until the tasks run.
    void prepare();

    void add_task(const TaskStart& task);
    void task_exited(const TaskExit& exit, bool is_last);
    void close(Clock::time_point deadline);

    Descriptors descriptors() const;
    // Nothing while the step is healthy.
    std::optional<Clock::time_point> next_timer() const;
    // `at_once` says that nothing was ready until a moment ago.
    void wake(const Descriptors& polled, bool at_once);

private:
    using Sign = KillObserver::Sign;
    struct Task {
        std::uint32_t rank = 0;
        pid_t pid = 0;
        std::string cgroup;
        bool running = true;
    };

    void look_when_calm(Sign sign, Clock::time_point now);
    bool wait_for_room();
    bool spend_reserve_for_room();
    void look(Sign sign);
    void sample_for_stall(Clock::time_point now);
    void complete(Incident& incident) const;
    std::optional<std::uint32_t> slot_of_victim(const Reading<KernelKill>& record) const;
    StepMemory read_limits() const;

    const Step& step_;
    Reporter& reporter_;
    Reserve& reserve_;
    const Reading<MarkChannel>& marks_;
    std::string own_membership_;

    std::unique_ptr<CgroupSource> source_;
    Reading<StepCgroups> cgroups_;
    StepMemory without_cgroups_;
    std::optional<KillObserver> observer_;
    Headroom headroom_;
    std::map<std::uint32_t, Task> tasks_;

    std::uint64_t no_kill_until_ = 0;
    Clock::time_point last_kill_at_;
    std::optional<Clock::time_point> rearm_events_at_, storm_ends_at_, look_again_at_, sample_at_, send_comment_at_;
    StallDetector stall_;
    Bytes least_limit_ = Bytes::unlimited();
    bool is_streaming_ = false;
    bool stall_reported_ = false;
};

} // namespace oomwhy
