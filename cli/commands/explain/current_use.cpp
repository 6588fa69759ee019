#include "commands/explain/current_use.h"

#include "base/format.h"
#include "command.h"
#include "slurm/job_status.h"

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
        // The extern step is on every node, and all but empty unless someone has logged in there.
        const bool is_idle_extern = step.name == "extern" && step.largest_task < Bytes::mib(8);
        if (step.is_on_one_node()) {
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
    RunLimits limits = {job.last.nodes, std::nullopt, read_node_shares(job)};
    if (const auto site = config.site(); site && site->constrain_ram) limits.site = *site;
    if (const auto whole = tres_memory(job.last.alloc_tres); whole > Bytes())
        limits.whole = limit_for(*whole, limits.site);
    if (limits.shares.least) limits.shares.least = limit_for(*limits.shares.least, limits.site);
    for (auto& [node, size] : limits.shares.by_node) size = limit_for(size, limits.site);
    limits.has_unmeasured_nodes = config.measures_first_node_only() && job.last.allocated("node") > std::uint64_t{1};
    return limits;
}

std::vector<MemoryUse> uses_of(const std::vector<RunningStep>& steps, const RunLimits& limits) {
    const auto spans_nodes = [](const RunningStep& step) { return !step.is_on_one_node() && step.name != "extern"; };
    if (limits.has_unmeasured_nodes && std::any_of(steps.begin(), steps.end(), spans_nodes)) return {};
    std::vector<MemoryUse> uses = uses_of_job(steps, limits);
    for (const RunningStep& step : steps) {
        // Slurm does not say how a step's memory is divided among some of the job's nodes.
        if (!step.allocation || (!step.is_on_one_node() && step.nodes != limits.nodes)) continue;
        const Bytes jobs =
            step.is_on_one_node() ? limits.shares.of(step.nodes).value_or(Bytes()) : limits.whole.value_or(Bytes());
        const Bytes own = limit_for(*step.allocation, limits.site);
        if (own < jobs) uses.push_back({MemoryUse::Of::step, step.nodes, step.used, own, step.name});
    }
    return uses;
}

std::string use_phrase(const MemoryUse& use) {
    const std::string size = rounded_size(use.used);
    const std::string nodes = printable(use.nodes);
    if (use.of == MemoryUse::Of::step) {
        return format("uses {} in step {}, which has only {} on {}", size, printable(use.step),
                      exact_size(use.limit.value_or(Bytes())), nodes);
    }
    if (use.of == MemoryUse::Of::largest_task) {
        return format("has a task that reached {} on {}{}", size, nodes,
                      use.limit ? ", where the job has " + exact_size(*use.limit) : "");
    }
    return format("uses {}{} on {}{}", size, use.limit ? " of its " + exact_size(*use.limit) : "", nodes,
                  use.of == MemoryUse::Of::all_nodes ? " together" : "");
}

double fullness(const MemoryUse& use) {
    return static_cast<double>(use.used.count()) / static_cast<double>(use.limit.value_or(Bytes::unlimited()).count());
}

JsonObject use_json(const MemoryUse& use) {
    constexpr Names<MemoryUse::Of, 4> scopes = {{"node", "all-nodes", "largest-task", "step"}};
    JsonObject json;
    json.add("of", scopes.of(use.of)).add("nodes", use.nodes);
    json.add("step", use.step.empty() ? std::nullopt : std::optional(use.step));
    return json.add("used_bytes", use.used).add("limit_bytes", use.limit);
}

const char* figure_phrase(SstatFigure figure) {
    switch (figure) {
    case SstatFigure::resident_sets:
        return "sstat's sum over its processes, which can count shared pages twice, and leaves out files in a tmpfs";
    case SstatFigure::processes:
        return "sstat's, without file cache; it leaves out shared memory and files in a tmpfs, which count too";
    case SstatFigure::processes_inflated:
        return "sstat's, without file cache, shared memory or files in a tmpfs; on cgroup v2 this Slurm counts huge "
               "pages twice";
    case SstatFigure::with_cache:
        return "sstat's; on cgroup v2 it includes file cache, which the kernel takes back, so the need may be lower";
    case SstatFigure::without_cache: return "sstat's, without file cache";
    case SstatFigure::nothing:
    case SstatFigure::unknown: break;
    }
    return "sstat's, which may include file cache";
}

const char* no_use_phrase(SstatFigure figure, const RunLimits& limits) {
    if (limits.has_unmeasured_nodes)
        return "this Slurm measures only the first node of a step; `oomwhy watch --step always` reads them all";
    return figure == SstatFigure::nothing ? "this cluster does not measure jobs (JobAcctGatherType)"
                                          : "sstat has no figure for any step of it";
}

std::string time_phrase(std::chrono::seconds time) {
    constexpr std::chrono::seconds::rep minute = 60, hour = 60 * minute, day = 24 * hour;
    const auto seconds = time.count();
    if (seconds < 2 * minute) return format("{} s", seconds);
    if (seconds < 2 * hour) return format("{} min", (seconds + minute / 2) / minute);
    return seconds < 3 * day ? format("{} h", (seconds + hour / 2) / hour)
                             : format("{} days", (seconds + day / 2) / day);
}

CurrentUse read_current_use(const Job& job) {
    CurrentUse current;
    try {
        if (const auto status = read_job_status(job.id)) current.time_left = status->time_left;
        const SlurmConfig config = SlurmConfig::load();
        current.figure = sstat_figure(config);
        std::vector<RunningStep> steps = read_running_steps(job.raw_id);
        StepAllocations(job.raw_id).fill_in(steps);
        const RunLimits limits = read_run_limits(job, config);
        current.uses = uses_of(steps, limits);
        if (current.uses.empty()) current.problem = no_use_phrase(current.figure, limits);
    } catch (const CommandError& error) {
        current.problem = error.what();
    }
    return current;
}

} // namespace oomwhy
