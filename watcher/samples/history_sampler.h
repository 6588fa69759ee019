#pragma once

#include "node/cgroup_reader.h"
#include "node/task_table.h"
#include "policy/history.h"
#include "samples/process_growth.h"

namespace oomwhy {

// Keeps the history of the step's memory, and samples the sizes of its largest processes, with bounded work and memory.
class HistorySampler {
public:
    explicit HistorySampler(const CgroupReader& cgroups) : cgroups_(cgroups) {}

    void sample(Time now, std::optional<Bytes> need, const TaskTable& tasks);

    const History& history() const { return history_; }
    std::vector<pid_t> largest_pids() const;
    // Null unless it is one of the largest.
    const ProcessGrowth* find(pid_t pid) const;
    // Whether it has kept growing while the other large ones stayed level.
    bool has_grown_alone(pid_t pid) const;

private:
    struct Process {
        pid_t pid;
        ProcessGrowth growth;
    };

    std::vector<pid_t> next_pids(const TaskTable& tasks);

    const CgroupReader& cgroups_;
    History history_;
    std::vector<Process> largest_;
    std::size_t next_task_ = 0;
    std::size_t next_pid_ = 0;
};

} // namespace oomwhy
