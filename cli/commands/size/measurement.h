// What MaxRSS is worth on this cluster, and how large its nodes are.
#pragma once

#include "slurm/config.h"

#include <map>

namespace oomwhy {

// For the nodes of one partition.
struct Measurement {
    bool is_peak = false; // MaxRSS is the kernel's own, with file cache. Otherwise it is the largest sample.
    std::uint64_t sample_seconds = 0;                      // Zero if unknown.
    std::optional<std::uint64_t> most_cpus = std::nullopt; // Of any one node.
    bool is_of_first_node_only = false;
};

class Measurements {
public:
    // Knows nothing, and so trusts no MaxRSS.
    Measurements() = default;
    explicit Measurements(const SlurmConfig& config);
    // If Slurm does not answer, `failure` says so and nothing is trusted.
    static Measurements load();

    // "NodeName=n1 CPUTot=8 OS=Linux 6.12.1+deb13 #1 SMP RealMemory=8000 Partitions=main,debug"
    void add_node(std::string_view line);
    Measurement of(const std::string& partition) const;
    const std::string& failure() const { return failure_; }

private:
    struct Nodes {
        std::uint64_t most_cpus = 0;
        bool has_new_kernel = false, has_old_kernel = false; // Neither, if no node has said which it has.
    };

    bool stores_peak_ = false; // Where the node's kernel has one.
    bool is_cgroup_v1_ = false;
    bool is_of_first_node_only_ = false;
    std::uint64_t sample_seconds_ = 0;
    std::map<std::string, Nodes, std::less<>> partitions_;
    std::string failure_;
};

} // namespace oomwhy
