#include "slurm/running_steps.h"

#include "base/format.h"
#include "base/text.h"
#include "slurm/subprocess.h"

#include <algorithm>

namespace oomwhy {
namespace {

// "104857600" is in bytes, unlike a size in an option. "102400K"
std::optional<Bytes> sstat_size(std::string_view text) {
    const auto bytes = parse_integer(text);
    return bytes ? Bytes(*bytes) : parse_slurm_size(text);
}

// "cpu=00:00:00,energy=0,fs/disk=2012,mem=104857600,pages=0,vmem=0"
std::optional<Bytes> memory_in_usage(std::string_view usage) {
    while (!usage.empty()) {
        std::string_view item = take_until(usage, ',');
        if (consume(item, "mem=")) return sstat_size(item);
    }
    return std::nullopt;
}

} // namespace

// "12.0|n[1-2]|2|62914560|n2|cpu=00:00:00,energy=0,fs/disk=2012,mem=104857600,pages=0,vmem=0"
std::vector<RunningStep> parse_running_steps(std::string_view listing, std::uint32_t raw_id) {
    std::vector<RunningStep> steps;
    while (!listing.empty()) {
        std::string_view line = take_until(listing, '\n');
        std::string_view id = take_until(line, '|');
        // One task of an array has the array's id, and sstat then lists them all.
        if (parse_integer<std::uint32_t>(take_until(id, '.')) != raw_id) continue;
        RunningStep step;
        step.name = id;
        step.nodes = take_until(line, '|');
        step.tasks = parse_integer(take_until(line, '|')).value_or(1);
        const auto largest = sstat_size(take_until(line, '|'));
        step.largest_node = take_until(line, '|');
        const auto used = memory_in_usage(line);
        if (!used || !largest || step.nodes.empty()) continue;
        step.used = *used;
        step.largest_task = *largest;
        steps.push_back(std::move(step));
    }
    return steps;
}

std::vector<RunningStep> read_running_steps(std::uint32_t raw_id) {
    std::string listing;
    Outcome outcome =
        run_program({"sstat", "--noheader", "--parsable2", "--noconvert", "--allsteps",
                     "--format=JobID,Nodelist,NTasks,MaxRSS,MaxRSSNode,TRESUsageInTot", format("--jobs={}", raw_id)},
                    [&listing](std::string_view piece) { listing += piece; });
    std::vector<RunningStep> steps = parse_running_steps(listing, raw_id);
    // It exits with 0 whatever went wrong.
    const bool has_no_step = contains(lower_case(outcome.errors), "no steps running");
    if (steps.empty() && contains(outcome.errors, "error:") && !has_no_step) outcome.succeeded = false;
    require_success("sstat", outcome);
    return steps;
}

// "\tNode 0 (n1), 2 task(s): 0 1"
std::uint64_t most_tasks_on_node(const RunningStep& step, std::uint32_t raw_id) {
    if (step.is_on_one_node()) return step.tasks;
    if (step.name == "extern") return 1;
    std::string layout;
    run_program({"sattach", "--layout", format("{}.{}", raw_id, step.name)},
                [&layout](std::string_view piece) { layout += piece; });
    std::uint64_t most = 0;
    for (std::string_view rest = layout; !rest.empty();) {
        std::string_view line = trim(take_until(rest, '\n'));
        if (!consume(line, "Node ")) continue;
        take_until(line, ',');
        most = std::max(most, parse_integer(take_word(line)).value_or(step.tasks));
    }
    return most > 0 ? most : step.tasks;
}

// "12.0|cpu=1,mem=50M,node=1"
void StepAllocations::fill_in(std::vector<RunningStep>& steps) {
    const auto is_new = [this](const RunningStep& step) {
        return parse_integer(step.name) && by_step_.count(step.name) == 0;
    };
    if (std::any_of(steps.begin(), steps.end(), is_new)) {
        std::string listing;
        run_program({"sacct", "--noheader", "--parsable2", "--format=JobIDRaw,AllocTRES", format("--jobs={}", raw_id_)},
                    [&listing](std::string_view piece) { listing += piece; });
        for (std::string_view rest = listing; !rest.empty();) {
            std::string_view line = take_until(rest, '\n');
            std::string_view id = take_until(line, '|');
            if (parse_integer<std::uint32_t>(take_until(id, '.')) != raw_id_ || !parse_integer(id)) continue;
            const auto memory = tres_memory(line);
            by_step_[std::string(id)] = memory > Bytes() ? memory : std::nullopt; // 0 is all of the job's.
        }
    }
    for (RunningStep& step : steps) {
        if (const auto found = by_step_.find(step.name); found != by_step_.end()) step.allocation = found->second;
    }
}

SstatFigure sstat_figure(const SlurmConfig& config) {
    const std::string gatherer = config.value("JobAcctGatherType");
    const auto release = config.release();
    if (!release) return SstatFigure::unknown;
    if (gatherer.empty() || ends_with(gatherer, "none")) return SstatFigure::nothing;
    if (!ends_with(gatherer, "cgroup")) return SstatFigure::resident_sets;
    if (!release->at_least(22, 5) || config.value("CgroupPlugin") == "cgroup/v1") return SstatFigure::processes;
    if (!release->at_least(23, 11)) {
        const bool counts_huge_pages_twice = !release->at_least(23, 2) || release->patch < 6;
        return counts_huge_pages_twice ? SstatFigure::processes_inflated : SstatFigure::processes;
    }
    const bool drops_cache = release->at_least(25, 11) && config.lists("JobAcctGatherParams", "no_file_cache");
    return drops_cache ? SstatFigure::without_cache : SstatFigure::with_cache;
}

// From 24.11 it is the kernel's peak on v1 too. Before, only v2's figure has everything.
bool max_rss_counts_everything(const SlurmConfig& config) {
    const auto release = config.release();
    if (!release || !ends_with(config.value("JobAcctGatherType"), "cgroup")) return false;
    return release->at_least(24, 11) || (release->at_least(23, 11) && config.value("CgroupPlugin") == "cgroup/v2");
}

} // namespace oomwhy
