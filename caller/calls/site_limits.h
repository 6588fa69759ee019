// What the controller says of the site, and the limits on a job's memory that follow from it.
#pragma once

#include "model/allocation.h"

#include <array>
#include <set>

namespace oomwhy {

struct NodeInfo {
    std::string name, features, gres;
    std::uint32_t cpus = 0;
    Bytes memory;           // Less what is kept for the system.
    bool takes_jobs = true; // It is neither down, drained nor reserved.

    auto fields() { return std::tie(name, features, gres, cpus, memory, takes_jobs); }
};

struct PartitionInfo {
    std::string name, nodes, qos, billing_weights; // "n[1-9]" and "CPU=1.0,Mem=0.25G"
    std::optional<RequestLimit> max_mem;           // Its own, or the cluster's.
    std::uint32_t max_cpus_per_node = UINT32_MAX;
    std::uint32_t node_count = 0;

    auto fields() { return std::tie(name, nodes, qos, billing_weights, max_mem, max_cpus_per_node, node_count); }
};

// Those of one QOS or association. Memory is in MiB.
struct AccountingLimits {
    enum Kind { for_job, for_node, for_group, for_user, for_account, job_minutes, group_minutes, kind_count };
    enum Resource { cpus, memory, billing, resource_count };

    std::array<std::array<std::optional<std::uint64_t>, resource_count>, kind_count> most;
};

struct QosInfo {
    AccountingLimits limits;
    double limit_factor = 0; // Zero if it has none.
    double usage_factor = 1;
    bool overrides_partition = false;
};

struct AccountingInfo {
    std::optional<QosInfo> job_qos, partition_qos;
    std::vector<AccountingLimits> associations; // The job's own, and then each account above it.
    bool bills_largest_resource = false;        // PriorityFlags=MAX_TRES

    auto fields() { return std::tie(job_qos, partition_qos, associations, bills_largest_resource); }
};

struct SiteInfo {
    PartitionInfo partition;
    std::vector<NodeInfo> nodes; // The partition's, or this one alone.
    bool has_all_nodes = false;
    std::optional<NodeInfo> own_node = {}; // For a partition that the job could use, and that lacks this node.
    AccountingInfo accounting;             // Empty where its limits are not enforced.
};

// An update checks none of these: the job would only wait for ever. `node` is one that the job runs on.
Reading<SiteLimits> find_site_limits(const JobInfo& job, const SiteInfo& site, const std::string& node);
// For a job that named several partitions or QOS: `present` has those it runs with, and `share` is its memory here.
SiteLimits widest_limits(const JobInfo& job, Bytes share, const SiteLimits& present,
                         const std::vector<SiteLimits>& others);

} // namespace oomwhy
