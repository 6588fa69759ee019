// The size for an array's tasks that still wait, from those that have ended.
#pragma once

#include "model/record.h"

namespace oomwhy {

// A run of one task, as accounting has it.
struct TaskRun {
    std::uint32_t job_id = 0;
    RunState state = RunState::unknown;
    Bytes memory; // On each node.
    std::optional<Record> record = {};
    bool has_smaller_step = false; // srun gave a step only a part of the memory.
};

// The tasks, among these, that are to do this: the 5th, the 10th, the 20th and so on.
Indices learners_among(const Indices& tasks);

// `shares` is how many times a node gets the request. Nothing while too few have ended.
std::optional<MemoryRequest> size_shown_by_tasks(const std::vector<TaskRun>& runs, const SizePlan& plan,
                                                 std::uint64_t shares);
// Whether the tasks that wait with `present` are to get `shown`.
bool is_worth_an_update(const MemoryRequest& shown, const MemoryRequest& present, const SizePlan& plan);

} // namespace oomwhy
