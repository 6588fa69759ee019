#include "slurm/measurement.h"

#include "base/text.h"
#include "slurm/program.h"

namespace oomwhy {
namespace {

// "5.14.0-70.el9.x86_64". Some older kernels have memory.peak as a backport, which cannot be seen from here.
std::optional<bool> has_memory_peak(std::string_view kernel) {
    const auto major = parse_integer<int>(take_until(kernel, '.'));
    const auto minor = parse_integer<int>(kernel.substr(0, kernel.find_first_not_of("0123456789")));
    return major && minor ? std::optional(std::pair(*major, *minor) >= std::pair(5, 19)) : std::nullopt;
}

SstatFigure figure_of(const SlurmConfig& config, SlurmRelease release) {
    const std::string gatherer = config.value("JobAcctGatherType");
    if (gatherer.empty() || ends_with(gatherer, "none")) return SstatFigure::nothing;
    if (!ends_with(gatherer, "cgroup")) return SstatFigure::resident_sets;
    if (!release.has_cgroup_v2() || config.lists("CgroupPlugin", "cgroup/v1")) return SstatFigure::processes;
    if (release.counts_v2_huge_pages_twice()) return SstatFigure::processes_inflated;
    if (!release.counts_v2_file_cache()) return SstatFigure::processes;
    const bool drops_cache = release.can_leave_out_file_cache() && config.lists("JobAcctGatherParams", "no_file_cache");
    return drops_cache ? SstatFigure::without_cache : SstatFigure::with_cache;
}

// "30" or "energy=60,task=30"
std::uint64_t seconds_between_samples(std::string_view frequencies) {
    while (!frequencies.empty()) {
        std::string_view item = take_until(frequencies, ',');
        consume(item, "task=");
        if (const auto seconds = parse_integer<std::uint32_t>(item)) return *seconds;
    }
    return 0;
}

} // namespace

std::vector<NodeRow> parse_nodes(std::string_view listing) {
    std::vector<NodeRow> nodes;
    while (!listing.empty()) {
        const std::string_view line = take_until(listing, '\n');
        const auto number = [line](const char* lead) { return parse_integer(word_after(line, lead)).value_or(0); };
        if (!starts_with(line, "NodeName=")) continue;
        nodes.push_back({std::string(word_after(line, "NodeName=")), std::string(word_after(line, " NodeHostName=")),
                         std::string(word_after(line, " Partitions=")), number(" CPUTot="), number(" ThreadsPerCore="),
                         Bytes::mib(number(" RealMemory=")), Bytes::mib(number(" MemSpecLimit=")),
                         has_memory_peak(word_after(line, " OS=Linux "))});
    }
    return nodes;
}

std::vector<NodeRow> read_nodes() {
    return parse_nodes(output_of({"scontrol", "--all", "--oneliner", "show", "nodes"}));
}

Measurement measurement_of(const SlurmConfig& config, const std::vector<NodeRow>& nodes, std::string_view partition) {
    const auto release = config.release();
    if (!release) return {};
    Measurement measurement = {figure_of(config, *release),
                               seconds_between_samples(config.value("JobAcctGatherFrequency"))};
    std::optional<bool> kernels_have_peak;
    for (const NodeRow& node : nodes) {
        if (!has_item(node.partitions, partition)) continue;
        if (node.has_memory_peak) kernels_have_peak = kernels_have_peak.value_or(true) && *node.has_memory_peak;
        if (node.cpus > measurement.most_cpus.value_or(0)) measurement.most_cpus = node.cpus;
        // Slurm's default, where RealMemory is not set, is 1.
        if (node.memory > measurement.largest_node.value_or(Bytes::mib(1))) measurement.largest_node = node.memory;
    }
    if (!ends_with(config.value("JobAcctGatherType"), "cgroup")) return measurement;
    measurement.is_of_first_node_only =
        release->measures_first_node_only() && contains(config.value("TaskPlugin"), "cgroup");
    const bool stores_peak = config.lists("CgroupPlugin", "cgroup/v1")
                                 ? release->stores_v1_peak()
                                 : release->stores_v2_peak() && kernels_have_peak == true;
    measurement.is_peak = stores_peak && !config.lists("JobAcctGatherParams", "no_file_cache");
    return measurement;
}

} // namespace oomwhy
