#include "commands/size/measurement.h"

#include "base/text.h"
#include "command.h"
#include "slurm/query.h"
#include "slurm/subprocess.h"

namespace oomwhy {
namespace {

std::string_view word_after(std::string_view line, std::string_view lead) {
    const std::size_t start = line.find(lead);
    if (start == npos) return {};
    line.remove_prefix(start + lead.size());
    return take_until(line, ' ');
}

// "5.14.0-70.el9.x86_64". Some older kernels have memory.peak as a backport, which cannot be seen from here.
std::optional<bool> has_memory_peak(std::string_view kernel) {
    const auto major = parse_integer<int>(take_until(kernel, '.'));
    const auto minor = parse_integer<int>(kernel.substr(0, kernel.find_first_not_of("0123456789")));
    return major && minor ? std::optional(std::pair(*major, *minor) >= std::pair(5, 19)) : std::nullopt;
}

} // namespace

Measurements::Measurements(const SlurmConfig& config)
    : stores_peak_(config.release().value_or(SlurmRelease()).at_least(24, 11) &&
                   contains(config.value("JobAcctGatherType"), "cgroup") &&
                   !config.lists("JobAcctGatherParams", "no_file_cache")),
      is_cgroup_v1_(config.lists("CgroupPlugin", "cgroup/v1")),
      is_of_first_node_only_(config.measures_first_node_only()) {
    const std::string frequencies = config.value("JobAcctGatherFrequency"); // "30" or "energy=60,task=30"
    for (std::string_view rest = frequencies; !rest.empty();) {
        std::string_view item = take_until(rest, ',');
        consume(item, "task=");
        if (const auto seconds = parse_integer<std::uint32_t>(item)) sample_seconds_ = *seconds;
    }
}

Measurements Measurements::load() {
    chosen_cluster(); // scontrol refuses several.
    Measurements measurements;
    try {
        measurements = Measurements(SlurmConfig::load());
        const std::string nodes = output_of({"scontrol", "--all", "--oneliner", "show", "nodes"});
        for (std::string_view rest = nodes; !rest.empty();) measurements.add_node(take_until(rest, '\n'));
    } catch (const CommandError& error) {
        measurements.failure_ = error.what();
    }
    return measurements;
}

void Measurements::add_node(std::string_view line) {
    const auto is_new = has_memory_peak(word_after(line, " OS=Linux "));
    const std::uint64_t cpus = parse_integer(word_after(line, " CPUTot=")).value_or(0);
    for (std::string_view names = word_after(line, " Partitions="); !names.empty();) {
        Nodes& nodes = partitions_[std::string(take_until(names, ','))];
        nodes.most_cpus = std::max(nodes.most_cpus, cpus);
        if (is_new) (*is_new ? nodes.has_new_kernel : nodes.has_old_kernel) = true;
    }
}

Measurement Measurements::of(const std::string& partition) const {
    const auto found = partitions_.find(partition);
    const Nodes nodes = found == partitions_.end() ? Nodes() : found->second;
    const bool kernels_have_peak = is_cgroup_v1_ || (nodes.has_new_kernel && !nodes.has_old_kernel);
    return {stores_peak_ && kernels_have_peak, sample_seconds_,
            nodes.most_cpus > 0 ? std::optional(nodes.most_cpus) : std::nullopt, is_of_first_node_only_};
}

} // namespace oomwhy
