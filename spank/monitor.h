#pragma once

#include "evidence/kill_observer.h"
#include "evidence/marks/channel.h"
#include "reporter.h"
#include "stall_sampler.h"
#include "task_table.h"

#include <poll.h>

namespace oomwhy {

// Decides when to look at the step, and takes what it finds to the reporter. All of it runs in the watcher's thread.
class Monitor {
public:
    using Clock = std::chrono::steady_clock;
    using Descriptors = std::array<pollfd, 4>;

    // Takes the baseline.
    Monitor(const Step& step, Reporter& reporter, Reserve& reserve, const Reading<MarkChannel>& marks,
            Reading<Descriptor> kernel_log, WatchedCgroups cgroups);
    // What can wait until the tasks run. `own_membership` is slurmstepd's /proc/PID/cgroup.
    void prepare(const Reading<std::string>& own_membership);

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

    void look_when_calm(Sign sign, Clock::time_point now);
    void look(Sign sign, bool is_final = false);
    void look_for_stall(Clock::time_point now);
    void complete(Incident& incident) const;

    const Step& step_;
    Reporter& reporter_;
    const Reading<MarkChannel>& marks_;
    std::uint64_t no_kill_until_;

    WatchedCgroups cgroups_;
    KillObserver observer_;
    Room room_;
    StallSampler stalls_;
    TaskTable tasks_;

    Clock::time_point last_kill_at_;
    std::optional<Clock::time_point> rearm_events_at_, storm_ends_at_, look_again_at_, sample_at_, send_comment_at_;
};

} // namespace oomwhy
