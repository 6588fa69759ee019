// What MaxRSS and sstat's figures mean on this cluster, and how large its nodes are.
#pragma once

#include "slurm/config.h"

namespace oomwhy {

// What a sample of a step's memory counts.
enum class SstatFigure { nothing, resident_sets, processes, processes_inflated, with_cache, without_cache, unknown };
constexpr Names<SstatFigure, 7> figure_names = {
    {"nothing", "resident-sets", "processes", "processes-inflated", "with-cache", "without-cache", "unknown"}};

struct NodeRow {
    std::string name, host, partitions; // The last is as "main,debug".
    std::uint64_t cpus = 0, threads_per_core = 0;
    Bytes memory, kept_for_system;
    std::optional<bool> has_memory_peak; // In its kernel. Nothing until the node has said which that is.
};
// "NodeName=n1 CPUTot=8 OS=Linux 6.12.1+deb13 #1 SMP RealMemory=8000 Partitions=main,debug", for each node.
std::vector<NodeRow> parse_nodes(std::string_view listing);
// Throws if scontrol fails.
std::vector<NodeRow> read_nodes();

// Made with no arguments, it knows nothing and trusts no MaxRSS.
struct Measurement {
    SstatFigure figure = SstatFigure::unknown;
    std::uint64_t sample_seconds = 0;   // Zero if unknown.
    bool is_of_first_node_only = false; // Of a step that has several.
    bool is_peak = false;               // MaxRSS is the kernel's own, with file cache, and not the largest sample.
    std::optional<std::uint64_t> most_cpus = {}; // Of any one node.
    std::optional<Bytes> largest_node = {};
};
// For those of `nodes` that are in the partition.
Measurement measurement_of(const SlurmConfig& config, const std::vector<NodeRow>& nodes = {},
                           std::string_view partition = {});

} // namespace oomwhy
