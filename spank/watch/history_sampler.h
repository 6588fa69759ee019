#pragma once

#include "base/file.h"
#include "deliver/step_end.h"
#include "watch/durations.h"
#include "watch/room_guard.h"
#include "watch/task_table.h"
#include "watch/watched_cgroups.h"

namespace oomwhy {

// Samples the step's memory, and the sizes of its largest processes, with bounded work and memory.
class HistorySampler {
public:
    HistorySampler(const WatchedCgroups& cgroups, const Step& step);

    // Opens and allocates nothing.
    void sample_memory(Time now);
    void sample_processes(const TaskTable& tasks, const RoomGuard& room);

    const History& history() const { return history_; }
    // Null unless it is one of the largest.
    const ProcessGrowth* find(pid_t pid) const;
    StepUsage final_usage(Time now);

private:
    struct Process {
        pid_t pid;
        ProcessGrowth growth;
    };

    std::vector<pid_t> next_pids(const TaskTable& tasks, const RoomGuard& room);

    const WatchedCgroups& cgroups_;
    // The batch step's history is the whole job's on this node, whose request is what its owner can change.
    std::string cgroup_;
    HeldFile stat_;
    History history_;
    Bytes most_cache_;
    std::vector<Process> largest_;
    std::size_t next_task_ = 0;
    std::size_t next_pid_ = 0;
};

} // namespace oomwhy
