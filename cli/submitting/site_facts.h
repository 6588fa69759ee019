// What the site's settings say of a job that has yet to be submitted.
#pragma once

#include "model/request.h"
#include "slurm/config.h"

namespace oomwhy {

struct PartitionFacts {
    std::string name, qos;
    bool is_default = false, is_exclusive = false;
    // Its own, or else the cluster's. Nothing if that is unlimited.
    std::optional<MemoryRequest> default_request = {}, most = {};

    auto fields() { return std::tie(name, qos, is_default, is_exclusive, default_request, most); }
};

struct SiteFacts {
    std::string cluster;
    std::vector<PartitionFacts> partitions = {};
    bool allocates_memory = true, requeues = true, enforces_limits = false, stores_comments = true;
    bool counts_in_gib = false;            // A size with no unit.
    std::optional<bool> allows_retry = {}; // Nothing where this host has no line of oomwhy's in plugstack.conf.

    auto fields() {
        return std::tie(cluster, partitions, allocates_memory, requeues, enforces_limits, stores_comments,
                        counts_in_gib, allows_retry);
    }
};

// `partitions` has a line for each: "PartitionName=main Default=YES QoS=N/A DefMemPerCPU=50 MaxMemPerNode=UNLIMITED"
SiteFacts parse_site_facts(const SlurmConfig& config, std::string_view partitions);
// Throws if scontrol fails.
SiteFacts read_site_facts(const SlurmConfig& config);

} // namespace oomwhy
