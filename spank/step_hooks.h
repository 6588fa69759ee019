#pragma once

#include "counters.h"
#include "marks/channel.h"
#include "slurmstepd.h"
#include "watcher_link.h"

namespace oomwhy {

// What the hooks do in slurmstepd: tell the watcher of the step and its tasks, and speak if it has not.
class StepHooks {
public:
    StepHooks(spank_t spank, const std::vector<std::string>& arguments);

    void task_forked(spank_t spank);
    // In the task's own process, before exec.
    void prepare_task(spank_t spank);
    void task_exited(spank_t spank);
    // At the last task's exit, while the user's stderr is still open. A step with no task ends at `exit`.
    void end(spank_t spank);

private:
    void first_task_forked(TaskStart task);
    void explain_alone() const;

    StepStart start_;
    Reading<MarkChannel> marks_;
    WatcherLink watcher_;
    std::optional<StepCounters> counters_;
    std::uint32_t forked_ = 0, exited_ = 0;
    bool may_move_slurmstepd_ = false, has_failed_task_ = false, has_ended_ = false;
};

} // namespace oomwhy
