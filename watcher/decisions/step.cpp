#include "decisions/step.h"

#include "base/text.h"

#include <cmath>

namespace oomwhy {
namespace {

Reading<Bytes> allocated(std::optional<std::uint64_t> mib) {
    return mib ? Reading<Bytes>(Bytes::mib(*mib)) : Failure{"slurmstepd", "it gave no allocation"};
}

std::optional<MemoryRequest> requested_memory(const StepStart& start) {
    using Per = MemoryRequest::Per;
    for (const auto& [name, per] : {std::pair("SLURM_MEM_PER_GPU", Per::gpu), std::pair("SLURM_MEM_PER_CPU", Per::cpu),
                                    std::pair("SLURM_MEM_PER_NODE", Per::node)}) {
        if (const auto size = parse_slurm_size(variable_of(start, name))) return MemoryRequest{per, *size};
    }
    return std::nullopt;
}

// Slurm sets these after the last hook that runs in the task, so they are worked out as it does.
std::vector<LowUlimit> task_ulimits(const StepStart& start) {
    using Source = LowUlimit::Source;
    std::vector<LowUlimit> limits;
    for (const auto& [name, source] :
         {std::pair("SLURM_RLIMIT_AS", Source::address_space), std::pair("SLURM_RLIMIT_DATA", Source::data)}) {
        const std::string variable = variable_of(start, name);
        std::string_view text = variable;
        consume(text, "U"); // The user asked for it with --propagate.
        if (const auto count = parse_integer(text)) limits.push_back({source, Bytes(*count)});
    }
    if (start.vsize_factor != 0 && start.step_mib > 0U)
        limits.push_back({Source::vsize_factor, Bytes::mib(*start.step_mib).percent(start.vsize_factor)});
    return limits;
}

bool has_utf8_locale(const StepStart& start) {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const std::string locale = lower_case(variable_of(start, name));
        if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
    }
    return false;
}

} // namespace

std::string variable_of(const StepStart& start, const char* name) {
    const auto found = start.variables.find(name);
    return found == start.variables.end() ? "" : found->second;
}

Step describe_step(const StepStart& start, const NodeSize& node) {
    Step step = {start};
    step.job_node_count =
        parse_integer<std::uint32_t>(variable_of(start, "SLURM_JOB_NUM_NODES")).value_or(start.node_count);
    step.ulimits = task_ulimits(start);
    step.utf8 = has_utf8_locale(start);
    step.partitions = variable_of(start, partitions_variable);
    step.qos = variable_of(start, qos_variable);
    step.plan = decode_size_plan(start.size_plan);
    step.plan.keys.site_forbids_retry = !start.size_plan.empty() && start.settings.most_retries == 0;
    Allocation& allocation = step.allocation;
    allocation.release = {static_cast<int>(start.slurm_version >> 16U),
                          static_cast<int>(start.slurm_version >> 8U & 0xffU),
                          static_cast<int>(start.slurm_version & 0xffU)};
    allocation.job = allocated(start.job_mib);
    allocation.step = allocated(start.step_mib);
    allocation.request = requested_memory(start);
    allocation.cpu_count = start.cpu_count;
    allocation.site = start.cgroup_conf.empty() ? Failure{"cgroup.conf", "slurmstepd does not list it"}
                                                : parse_site_settings(start.cgroup_conf);
    allocation.node_ram = node.ram;
    allocation.node_swap = node.swap;
    return step;
}

// The first few are far apart, so that one has written the record before many have found none. The rest are spread
// evenly, which keeps the rate of look-ups down.
Time turn_of_node(const Step& step) {
    constexpr Time first_turns{1000};
    constexpr Time other_turns{1500};
    if (!step.is_wide()) return {};
    const double index = step.node_index;
    const double count = step.node_count;
    return std::chrono::duration_cast<Time>(first_turns * (std::log1p(index) / std::log(count)) +
                                            other_turns * (index / count));
}

} // namespace oomwhy
