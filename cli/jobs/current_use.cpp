#include "jobs/current_use.h"

#include "base/text.h"
#include "jobs/run_shape.h"
#include "slurm/program.h"

#include <algorithm>

namespace oomwhy {
namespace {

// Above 100%, cgroup v2 still throttles a job at its allocation.
Bytes limit_for(Bytes allocation, const std::optional<SiteSettings>& site) {
    return site ? std::max(allocation.percent(std::min(100.0, site->allowed_ram_percent)), site->min_ram) : allocation;
}

std::vector<MemoryUse> uses_of_job(const std::vector<RunningStep>& steps, const RunLimits& limits) {
    std::map<std::string, Bytes> by_node;
    Bytes sum;
    const RunningStep* largest = nullptr;
    for (const RunningStep& step : steps) {
        sum = sum + step.used;
        const bool is_idle_extern = step.name == "extern" && step.largest_task < empty_extern_step;
        if (is_one_node(step.nodes)) {
            by_node[step.nodes] = by_node[step.nodes] + step.used;
        } else if (!is_idle_extern && (largest == nullptr || step.largest_task > largest->largest_task)) {
            largest = &step;
        }
    }
    if (largest != nullptr) {
        const RunningStep& top = *std::max_element(
            steps.begin(), steps.end(), [](const auto& a, const auto& b) { return a.largest_task < b.largest_task; });
        return {{MemoryUse::Of::all_nodes, limits.nodes, sum, limits.whole},
                {MemoryUse::Of::largest_task, top.largest_node, top.largest_task, limits.shares.of(top.largest_node)}};
    }
    std::vector<MemoryUse> uses;
    uses.reserve(by_node.size());
    for (const auto& [node, used] : by_node) uses.push_back({MemoryUse::Of::node, node, used, limits.shares.of(node)});
    return uses;
}

} // namespace

RunLimits read_run_limits(const Job& job, const SlurmConfig& config) {
    const Run& run = job.last();
    RunLimits limits = {run.nodes, std::nullopt,
                        run.node_count() == 1 ? NodeShares{run.memory_per_node(), {}} : read_node_shares(job.raw_id)};
    if (const auto site = config.site(); site && site->constrain_ram) limits.site = *site;
    if (const auto whole = run.memory()) limits.whole = limit_for(*whole, limits.site);
    if (limits.shares.least) limits.shares.least = limit_for(*limits.shares.least, limits.site);
    for (auto& [node, size] : limits.shares.by_node) size = limit_for(size, limits.site);
    limits.has_unmeasured_nodes = measurement_of(config).is_of_first_node_only && run.node_count() > 1;
    return limits;
}

std::vector<RunningStep> read_steps_of(const Job& job) {
    std::vector<RunningStep> steps = read_running_steps(job.raw_id);
    for (RunningStep& step : steps) {
        for (const StepRow& row : job.last().steps) {
            if (row.name == step.name && parse_integer(row.name)) step.allocation = row.memory;
        }
    }
    return steps;
}

std::vector<MemoryUse> uses_of(const std::vector<RunningStep>& steps, const RunLimits& limits) {
    const auto spans_nodes = [](const RunningStep& step) { return !is_one_node(step.nodes) && step.name != "extern"; };
    if (limits.has_unmeasured_nodes && std::any_of(steps.begin(), steps.end(), spans_nodes)) return {};
    std::vector<MemoryUse> uses = uses_of_job(steps, limits);
    for (const RunningStep& step : steps) {
        // Slurm does not say how a step's memory is divided among some of the job's nodes.
        if (!step.allocation || (!is_one_node(step.nodes) && step.nodes != limits.nodes)) continue;
        const Bytes jobs =
            is_one_node(step.nodes) ? limits.shares.of(step.nodes).value_or(Bytes()) : limits.whole.value_or(Bytes());
        const Bytes own = limit_for(*step.allocation, limits.site);
        if (own < jobs) uses.push_back({MemoryUse::Of::step, step.nodes, step.used, own, step.name});
    }
    return uses;
}

const char* why_no_use(SstatFigure figure, const RunLimits& limits) {
    if (limits.has_unmeasured_nodes)
        return "this Slurm measures only the first node of a step; `oomwhy watch --step always` reads them all";
    return figure == SstatFigure::nothing ? "this cluster does not measure jobs (JobAcctGatherType)"
                                          : "sstat has no figure for any step of it";
}

std::optional<std::chrono::seconds> time_left(const JobRow& queued) {
    if (!queued.deadline) return std::nullopt;
    return std::chrono::seconds(std::max<std::time_t>(0, *queued.deadline - std::time(nullptr)));
}

CurrentUse read_current_use(const Job& job) {
    CurrentUse current;
    try {
        if (const auto status = read_queued_job(job.id)) current.time_left = time_left(*status);
        const SlurmConfig config = SlurmConfig::load();
        current.figure = measurement_of(config).figure;
        const RunLimits limits = read_run_limits(job, config);
        current.uses = uses_of(read_steps_of(job), limits);
        if (current.uses.empty()) current.problem = why_no_use(current.figure, limits);
    } catch (const SlurmError& error) {
        current.problem = error.what();
    }
    return current;
}

} // namespace oomwhy
