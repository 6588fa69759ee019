#include "policy/array_size.h"

#include "policy/input_sizing.h"
#include "policy/next_size.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t least_ended_tasks = 5;
constexpr double worthwhile_cut_percent = 85;

bool has_failed_unexplained(const TaskRun& run) {
    return !(run.record && run.record->cause()) &&
           (run.state == RunState::failed || run.state == RunState::timeout || run.state == RunState::out_of_memory);
}

// A step's part of the memory shrinks with the whole, and a program can fail for want of memory with no kill.
bool doubts_smaller_size(const std::vector<TaskRun>& runs, Bytes requested_on_node) {
    bool lowered_failed = false, other_failed = false;
    for (const TaskRun& run : runs) {
        if (run.has_smaller_step || (run.record && run.record->cause() == Cause::step_limit)) return true;
        if (has_failed_unexplained(run)) (run.memory < requested_on_node ? lowered_failed : other_failed) = true;
    }
    return lowered_failed && !other_failed;
}

std::vector<RunNeed> needs_of(const std::vector<TaskRun>& runs, std::uint64_t shares) {
    std::set<std::uint32_t> completed;
    for (const TaskRun& run : runs) {
        if (run.state == RunState::completed) completed.insert(run.job_id);
    }
    std::vector<RunNeed> needs;
    for (const TaskRun& run : runs) {
        const NodePeak* peak = run.record ? run.record->peak() : nullptr;
        RunNeed need = {RunNeed::Kind::enough, run.memory / shares, run.memory / shares};
        if (run.record) need.input = run.record->size_keys.input;
        if (run.state == RunState::completed && peak != nullptr) {
            need.kind = peak->peak.is_sampled ? RunNeed::Kind::sampled_peak : RunNeed::Kind::peak;
            need.size = peak->peak.size / shares;
        } else if (run.record && run.record->cause() && completed.count(run.job_id) == 0) {
            need.kind = RunNeed::Kind::killed;
            need.size = request_after_kill(need.size);
        } else if (run.state != RunState::completed) {
            continue;
        }
        needs.push_back(need);
    }
    return needs;
}

} // namespace

Indices learners_among(const Indices& tasks) {
    Indices learners;
    std::size_t place = 0, next = least_ended_tasks;
    for (const std::uint32_t task : tasks) {
        if (++place < next || place == tasks.size() || learners.size() == most_learners) continue;
        learners.insert(task);
        next *= 2;
    }
    return learners;
}

std::optional<MemoryRequest> size_shown_by_tasks(const std::vector<TaskRun>& runs, const SizePlan& plan,
                                                 std::uint64_t shares) {
    const MemoryRequest requested = plan.keys.requested.value();
    const std::vector<RunNeed> needs = needs_of(runs, shares);
    const auto peaks = std::count_if(needs.begin(), needs.end(), std::mem_fn(&RunNeed::is_recorded_peak));
    if (static_cast<std::size_t>(peaks) < least_ended_tasks) return std::nullopt;
    // The site is known to allow what a task has run with.
    Bytes most = requested.size, largest_seen;
    for (const RunNeed& need : needs) {
        most = std::max(most, need.had.value());
        largest_seen = std::max(largest_seen, need.input.value_or(Bytes()));
    }
    const Sizing sizing = InputSizing(needs, shares).size_for(plan.largest_input).value();
    Bytes size = sizing.request;
    // Tasks are often in the order of their size, so the first say little of a larger input.
    if (sizing.input == Sizing::Input::nothing && plan.largest_input > largest_seen)
        size = round_up_request(size.scaled(*plan.largest_input, largest_seen));
    const Bytes least = doubts_smaller_size(runs, requested.size * shares) ? requested.size : plan.least;
    return MemoryRequest{requested.per, std::min(up_to_mib(std::max(size, least)), most)};
}

bool is_worth_an_update(const MemoryRequest& shown, const MemoryRequest& present, const SizePlan& plan) {
    if (shown.per != present.per) return false;
    // More than was submitted is a raise that a kill has called for, or the owner's own doing.
    if (present.size > plan.keys.requested.value().size) return shown.size > present.size;
    return shown.size > present.size || shown.size <= present.size.percent(worthwhile_cut_percent);
}

} // namespace oomwhy
