#include "node/task_table.h"

#include "base/signals.h"
#include "cgroup/layout.h"

#include <csignal>

namespace oomwhy {

void TaskTable::add(std::uint32_t slot, const TaskStart& start) {
    const auto member = membership_in(start.membership);
    tasks_[slot] = {slot, start.rank, start.pid, member ? member->path : ""};
}

void TaskTable::forget_pids_of_exited() {
    for (auto& [slot, task] : tasks_) {
        if (task.wait_status) task.pid = 0;
    }
}

std::vector<pid_t> TaskTable::running_pids() const {
    std::vector<pid_t> pids;
    for (const auto& [slot, task] : tasks_) {
        if (!task.wait_status) pids.push_back(task.pid);
    }
    return pids;
}

std::map<std::uint32_t, int> TaskTable::wait_statuses() const {
    std::map<std::uint32_t, int> statuses;
    for (const auto& [slot, task] : tasks_) statuses[task.rank] = task.wait_status.value_or(0);
    return statuses;
}

bool TaskTable::has_killed_task() const {
    return std::any_of(tasks_.begin(), tasks_.end(),
                       [](const auto& one) { return ending_signal(one.second.wait_status.value_or(0)) == SIGKILL; });
}

TaskTable::Task* TaskTable::find(std::uint32_t slot) {
    const auto found = tasks_.find(slot);
    return found == tasks_.end() ? nullptr : &found->second;
}

const TaskTable::Task* TaskTable::task_of_victim(const Reading<KernelKill>& logged) const {
    if (tasks_.size() == 1 && expected_ == 1) return &tasks_.begin()->second;
    if (!logged) return nullptr;
    const Task* by_cgroup = nullptr;
    std::size_t sharing = 0; // Tasks have cgroups of their own only with some of Slurm's plugins.
    for (const auto& [slot, task] : tasks_) {
        if (task.pid != 0 && task.pid == logged->pid) return &task;
        if (!is_within(logged->victim_cgroup, task.cgroup)) continue;
        by_cgroup = &task;
        ++sharing;
    }
    return sharing == 1 ? by_cgroup : nullptr;
}

} // namespace oomwhy
