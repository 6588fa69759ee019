#include "slurm/running_steps.h"

#include "base/format.h"
#include "base/text.h"
#include "model/request.h"
#include "slurm/job_rows.h"
#include "slurm/program.h"

#include <algorithm>

namespace oomwhy {
namespace {

using SharesByList = std::vector<std::pair<std::string, Bytes>>;

// "     Nodes=n[1-2] CPU_IDs=0-1 Mem=200 GRES=", below the job's "JobId=12 JobName=x"
SharesByList parse_shares(std::string_view listing, std::uint32_t raw_id) {
    SharesByList shares;
    bool is_ours = false;
    while (!listing.empty()) {
        std::string_view line = take_until(listing, '\n');
        if (consume(line, "JobId=")) is_ours = parse_integer<std::uint32_t>(take_word(line)) == raw_id;
        std::string_view nodes = take_word(line);
        if (!is_ours || !consume(nodes, "Nodes=") || !starts_with(take_word(line), "CPU_IDs=")) continue;
        std::string_view memory = take_word(line);
        const Bytes size = consume(memory, "Mem=") ? parse_slurm_size(memory).value_or(Bytes()) : Bytes();
        if (size > Bytes()) shares.emplace_back(nodes, size);
    }
    return shares;
}

} // namespace

// "12.0|n[1-2]|2|62914560|n2|cpu=00:00:00,energy=0,fs/disk=2012,mem=104857600,pages=0,vmem=0|fs/disk=16"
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
        const auto largest = parse_measured_size(take_until(line, '|'));
        step.largest_node = take_until(line, '|');
        const std::string_view in = take_until(line, '|');
        const auto used = parse_measured_size(tres_value(in, "mem"));
        for (const std::string_view usage : {in, line})
            step.read_and_written =
                step.read_and_written + parse_measured_size(tres_value(usage, "fs/disk")).value_or(Bytes());
        if (!used || !largest || step.nodes.empty()) continue;
        step.used = *used;
        step.largest_task = *largest;
        steps.push_back(std::move(step));
    }
    return steps;
}

std::vector<RunningStep> read_running_steps(std::uint32_t raw_id) {
    Outcome outcome = run_program({"sstat", "--noheader", "--parsable2", "--noconvert", "--allsteps",
                                   "--format=JobID,Nodelist,NTasks,MaxRSS,MaxRSSNode,TRESUsageInTot,TRESUsageOutTot",
                                   format("--jobs={}", raw_id)});
    std::vector<RunningStep> steps = parse_running_steps(outcome.output, raw_id);
    // It exits with 0 whatever went wrong.
    const bool has_no_step = contains(lower_case(outcome.errors), "no steps running");
    if (steps.empty() && contains(outcome.errors, "error:") && !has_no_step) outcome.succeeded = false;
    require_success("sstat", outcome);
    return steps;
}

std::optional<Bytes> NodeShares::of(const std::string& node) const {
    if (by_node.empty()) return least;
    const auto found = by_node.find(node);
    return found == by_node.end() ? std::nullopt : std::optional(found->second);
}

NodeShares read_node_shares(std::uint32_t raw_id) {
    const SharesByList lists =
        parse_shares(output_of({"scontrol", "--details", "show", "job", std::to_string(raw_id)}), raw_id);
    if (lists.empty()) return {};
    const auto [least, most] = std::minmax_element(lists.begin(), lists.end(),
                                                   [](const auto& a, const auto& b) { return a.second < b.second; });
    NodeShares shares = {least->second, {}};
    if (least->second == most->second) return shares;
    for (const auto& [list, size] : lists) {
        const std::string names = is_one_node(list) ? list : output_of({"scontrol", "show", "hostnames", list});
        for (std::string_view rest = names; !rest.empty();) shares.by_node.emplace(take_until(rest, '\n'), size);
    }
    return shares;
}

} // namespace oomwhy
