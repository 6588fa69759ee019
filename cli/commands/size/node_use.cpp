#include "commands/size/node_use.h"

#include <algorithm>
#include <tuple>

namespace oomwhy {
namespace {

constexpr std::uint64_t least_samples = 20;

std::uint64_t divided_up(std::uint64_t count, std::uint64_t parts) {
    return (count + parts - 1) / parts;
}

// Each of its other nodes has at least one.
std::uint64_t most_on_one_node(std::uint64_t count, std::uint64_t nodes) {
    return count > nodes ? count - nodes + 1 : 1;
}

// Zero is what a step that was never sampled has. The extern step is empty unless someone logged in to the node.
std::optional<Bytes> max_rss_times(const JobStep& step, std::uint64_t tasks) {
    if (step.max_rss > Bytes()) return *step.max_rss * std::max<std::uint64_t>(tasks, 1);
    return step.name == "extern" ? std::optional(Bytes()) : std::nullopt;
}

bool has_unmeasured_nodes(const Run& run, const Measurement& measurement) {
    return measurement.is_of_first_node_only &&
           std::any_of(run.steps.begin(), run.steps.end(),
                       [](const JobStep& step) { return step.node_count > 1 && step.name != "extern"; });
}

std::uint64_t mean_tasks_on_node(const JobStep& step) {
    return divided_up(step.tasks, std::max<std::uint64_t>(step.node_count, 1));
}

} // namespace

std::optional<Bytes> most_at_once(const Run& run, const std::function<std::optional<Bytes>(const JobStep&)>& held_by) {
    // Times are whole seconds, so steps that touch count as running at once.
    std::vector<std::tuple<std::time_t, bool, Bytes>> changes; // When, whether it is an end, and by how much.
    for (const JobStep& step : run.steps) {
        const auto held = held_by(step);
        if (!held) return std::nullopt;
        changes.emplace_back(step.start.value_or(0), false, *held);
        if (step.end) changes.emplace_back(*step.end, true, *held);
    }
    std::sort(changes.begin(), changes.end());
    Bytes now;
    Bytes most;
    for (const auto& [time, is_end, held] : changes) {
        now = is_end ? now - held : now + held;
        most = std::max(most, now);
    }
    return most > Bytes() ? std::optional(most) : std::nullopt;
}

std::uint64_t most_cpus_on_node(const Run& run, const Measurement& measurement) {
    const std::uint64_t cpus = run.allocated("cpu").value_or(1);
    const std::uint64_t nodes = run.allocated("node").value_or(1);
    return std::max(divided_up(cpus, nodes),
                    std::min(most_on_one_node(cpus, nodes), measurement.most_cpus.value_or(cpus)));
}

std::optional<Bytes> most_used_on_node(const Run& run, const Measurement& measurement) {
    if (has_unmeasured_nodes(run, measurement)) return std::nullopt;
    const std::uint64_t cpus = most_cpus_on_node(run, measurement);
    const std::uint64_t all_cpus = run.allocated("cpu").value_or(0);
    return most_at_once(run, [=](const JobStep& step) {
        const std::uint64_t most = most_on_one_node(step.tasks, std::max<std::uint64_t>(step.node_count, 1));
        const bool is_overcommitted = step.tasks > all_cpus;
        return max_rss_times(step, is_overcommitted ? most : std::max(std::min(most, cpus), mean_tasks_on_node(step)));
    });
}

std::optional<Bytes> most_used_by_share(const Run& run, std::uint64_t shares, const Measurement& measurement) {
    if (has_unmeasured_nodes(run, measurement)) return std::nullopt;
    const std::uint64_t nodes = run.allocated("node").value_or(1);
    const auto on_mean_node =
        most_at_once(run, [](const JobStep& step) { return max_rss_times(step, mean_tasks_on_node(step)); });
    if (!on_mean_node) return std::nullopt;
    const Bytes by_mean_node = *on_mean_node * nodes / shares;
    if (nodes == 1) return by_mean_node;
    // The batch script may be on a node that has the CPUs of a single task.
    std::uint64_t tasks = 1;
    for (const JobStep& step : run.steps) tasks = std::max(tasks, step.tasks);
    const auto on_least_node = most_at_once(run, [](const JobStep& step) { return max_rss_times(step, 1); });
    return std::max(by_mean_node, on_least_node.value_or(Bytes()) * std::min(tasks, shares) / shares);
}

bool has_enough_samples(const Run& run, const Measurement& measurement) {
    const auto least_time = static_cast<std::time_t>(least_samples * measurement.sample_seconds);
    return least_time > 0 && std::all_of(run.steps.begin(), run.steps.end(), [=](const JobStep& step) {
               return step.start && step.end && *step.end - *step.start >= least_time;
           });
}

} // namespace oomwhy
