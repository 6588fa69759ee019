#pragma once

#include "decisions/step.h"

namespace oomwhy {

// The step's tasks on this node, by slot.
class TaskTable {
public:
    struct Task {
        std::uint32_t slot = 0;
        std::uint32_t rank = 0;
        pid_t pid = 0;
        std::string cgroup;
        std::optional<int> wait_status = {};
    };

    explicit TaskTable(std::uint32_t expected) : expected_(expected) {}

    void add(std::uint32_t slot, const TaskStart& start);
    // Once their kills have been taken, since the pids may be used again.
    void forget_pids_of_exited();
    std::vector<pid_t> running_pids() const;
    // By rank, with 0 for one that still runs.
    std::map<std::uint32_t, int> wait_statuses() const;
    bool has_killed_task() const;
    bool is_empty() const { return tasks_.empty(); }
    const std::map<std::uint32_t, Task>& all() const { return tasks_; }
    // These two give null where there is no such task, or no telling which.
    Task* find(std::uint32_t slot);
    const Task* task_of_victim(const Reading<KernelKill>& logged) const;

private:
    std::uint32_t expected_;
    std::map<std::uint32_t, Task> tasks_;
};

} // namespace oomwhy
