// The calls to slurmctld about the site's limits.
#include "base/format.h"
#include "base/text.h"
#include "caller.h"
#include "calls/site_limits.h"
#include "releases.h"

#include <pwd.h>

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::uint32_t most_nodes_always_read = 500;

std::optional<RequestLimit> max_mem_of(std::uint64_t setting) {
    const Bytes size = Bytes::mib(setting & ~MEM_PER_CPU);
    if (size == Bytes() || setting == INFINITE64 || setting == NO_VAL64) return std::nullopt;
    return (setting & MEM_PER_CPU) != 0
               ? RequestLimit{RequestLimit::Source::max_mem_per_cpu, RequestLimit::Per::cpu, size}
               : RequestLimit{RequestLimit::Source::max_mem_per_node, RequestLimit::Per::node, size};
}

Reading<std::vector<PartitionInfo>> load_partitions(NodeFiles& node) {
    partition_info_msg_t* reply = nullptr;
    if (auto failure = node.call([&] { return failure_of(slurm_load_partitions(0, &reply, SHOW_ALL | SHOW_LOCAL)); }))
        return *failure;
    const Owned<partition_info_msg_t, slurm_free_partition_info_msg> owner(reply);
    std::vector<PartitionInfo> partitions;
    for (std::uint32_t index = 0; index < reply->record_count; ++index) {
        const partition_info_t& one = reply->partition_array[index];
        const bool has_own = (one.max_mem_per_cpu & ~MEM_PER_CPU) != 0;
        partitions.push_back({text_of(one.name), text_of(one.nodes), text_of(one.qos_char),
                              text_of(one.billing_weights_str),
                              max_mem_of(has_own ? one.max_mem_per_cpu : slurm_conf.max_mem_per_cpu),
                              one.max_cpus_per_node != 0 ? one.max_cpus_per_node : INFINITE, one.total_nodes});
    }
    return partitions;
}

// All of them, if `name` is empty. That takes the controller's write lock.
Reading<std::vector<NodeInfo>> load_nodes(NodeFiles& node, std::string name) {
    node_info_msg_t* reply = nullptr;
    if (auto failure = node.call([&] {
            return failure_of(name.empty() ? slurm_load_node(0, &reply, SHOW_ALL | SHOW_LOCAL)
                                           : slurm_load_node_single(&reply, name.data(), SHOW_ALL));
        })) {
        return *failure;
    }
    const Owned<node_info_msg_t, slurm_free_node_info_msg> owner(reply);
    std::vector<NodeInfo> nodes;
    for (std::uint32_t index = 0; index < reply->record_count; ++index) {
        const node_info_t& one = reply->node_array[index];
        const std::uint32_t state = one.node_state & NODE_STATE_BASE;
        const bool takes_jobs =
            state != NODE_STATE_DOWN && state != NODE_STATE_FUTURE &&
            (one.node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_MAINT | NODE_STATE_RES)) == 0;
        nodes.push_back({text_of(one.name), text_of(one.features), text_of(one.gres), one.cpus,
                         Bytes::mib(one.real_memory) - Bytes::mib(one.mem_spec_limit), takes_jobs});
    }
    return nodes;
}

// Each argument has the limits of one kind, in the order of AccountingLimits::Kind, by Slurm's index of the resource.
AccountingLimits to_limits(const std::array<const std::uint64_t*, AccountingLimits::kind_count>& kinds) {
    constexpr std::array<std::size_t, AccountingLimits::resource_count> indices = {0, 1, 4}; // Fixed in every cluster.
    AccountingLimits limits;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        for (std::size_t resource = 0; kinds[kind] != nullptr && resource < indices.size(); ++resource) {
            if (const std::uint64_t most = kinds[kind][indices[resource]]; most < NO_VAL64)
                limits.most[kind][resource] = most;
        }
    }
    return limits;
}

std::optional<QosInfo> find_qos(const assoc_mgr_info_msg_t& reply, const std::string& name) {
    for (const auto* qos : items_of<slurmdb_qos_rec_t>(reply.qos_list)) {
        if (text_of(qos->name) != name) continue;
        const auto is_set = [](double factor) { return factor >= 0 && factor < NO_VAL; };
        const double factor = limit_factor_of(*qos);
        return QosInfo{
            to_limits({qos->max_tres_pj_ctld, qos->max_tres_pn_ctld, qos->grp_tres_ctld, qos->max_tres_pu_ctld,
                       qos->max_tres_pa_ctld, qos->max_tres_mins_pj_ctld, qos->grp_tres_run_mins_ctld}),
            is_set(factor) ? factor : 0, is_set(qos->usage_factor) ? qos->usage_factor : 1,
            (qos->flags & QOS_FLAG_OVER_PART_QOS) != 0};
    }
    return std::nullopt;
}

std::vector<AccountingLimits> find_associations(const assoc_mgr_info_msg_t& reply, std::uint32_t own_id) {
    std::map<std::uint32_t, const slurmdb_assoc_rec_t*> by_id;
    for (const auto* association : items_of<slurmdb_assoc_rec_t>(reply.assoc_list))
        by_id[association->id] = association;
    std::vector<AccountingLimits> chain;
    for (auto next = by_id.extract(own_id); next; next = by_id.extract(next.mapped()->parent_id)) {
        const slurmdb_assoc_rec_t& one = *next.mapped();
        chain.push_back(to_limits({one.max_tres_ctld, one.max_tres_pn_ctld, one.grp_tres_ctld, nullptr, nullptr,
                                   one.max_tres_mins_ctld, one.grp_tres_run_mins_ctld}));
    }
    return chain;
}

Reading<AccountingInfo> load_accounting(NodeFiles& node, const JobInfo& job, std::string job_qos,
                                        std::string partition_qos) {
    const passwd* entry = ::getpwuid(job.uid);
    std::string user = entry != nullptr ? entry->pw_name : job.user_name;
    if (user.empty()) return Failure{"this node", "it does not know the owner's name"};
    // With no account named, the reply has this user's associations and those of all accounts.
    const OwnedList users = list_of({user.data()});
    const OwnedList qos = list_of({job_qos.data(), partition_qos.data()});
    assoc_mgr_info_request_msg_t request = {nullptr, ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_QOS, qos.get(),
                                            users.get()};
    assoc_mgr_info_msg_t* reply = nullptr;
    if (auto failure = node.call([&] { return failure_of(slurm_load_assoc_mgr_info(&request, &reply)); }))
        return *failure;
    const Owned<assoc_mgr_info_msg_t, slurm_free_assoc_mgr_info_msg> owner(reply);
    if (!job_qos.empty() && !find_qos(*reply, job_qos) && job_qos != job.qos) return Failure{job_qos, "no such QOS"};
    AccountingInfo accounting = {find_qos(*reply, job_qos), find_qos(*reply, partition_qos),
                                 find_associations(*reply, job.association),
                                 (slurm_conf.priority_flags & PRIORITY_FLAGS_MAX_TRES) != 0};
    if (accounting.associations.empty()) return Failure{"slurmctld", "it does not list the job's association"};
    return accounting;
}

Reading<std::vector<NodeInfo>> cached_nodes(NodeFiles& node, const std::string& only) {
    return node.cached<std::vector<NodeInfo>>(only.empty() ? "nodes" : "node", [&] { return load_nodes(node, only); });
}

// The one that the job runs with, and then the others that it was submitted with. A list without it is not the job's.
std::vector<std::string> choices(const std::string& present, std::string_view submitted) {
    constexpr std::size_t most = 8;
    std::vector<std::string> names = {present.substr(0, present.find(','))};
    if (!has_item(submitted, names[0])) return names;
    while (!submitted.empty() && names.size() < most) {
        if (const std::string_view name = take_until(submitted, ','); name != names[0]) names.emplace_back(name);
    }
    return names;
}

Reading<SiteLimits> limits_with(NodeFiles& node, const JobInfo& job, SiteInfo site, const std::string& qos) {
    constexpr std::uint16_t enforce_limits = 0x0002; // Of AccountingStorageEnforce; not in the public headers.
    const std::vector<std::string> names = expanded(site.partition.nodes.c_str());
    const std::set<std::string> members(names.begin(), names.end());
    site.nodes.erase(std::remove_if(site.nodes.begin(), site.nodes.end(),
                                    [&](const NodeInfo& one) { return members.count(one.name) == 0; }),
                     site.nodes.end());
    if ((slurm_conf.accounting_storage_enforce & enforce_limits) != 0) {
        const auto accounting =
            node.cached<AccountingInfo>(format("limits-{}-{}-{}", job.association, qos, site.partition.qos),
                                        [&] { return load_accounting(node, job, qos, site.partition.qos); });
        if (!accounting) return accounting.failure();
        site.accounting = *accounting;
    }
    return find_site_limits(job, site, site.own_node.value().name);
}

} // namespace

Reading<SiteLimits> Caller::load_limits(const LoadLimits& query) {
    const JobInfo& job = query.job;
    node_.reserve(query.urgency, 0); // The node may know them all.
    const auto partitions =
        node_.cached<std::vector<PartitionInfo>>("partitions", [&] { return load_partitions(node_); });
    if (!partitions) return partitions.failure();
    std::uint32_t node_count = 0; // Too high where partitions overlap.
    for (const PartitionInfo& partition : *partitions) node_count += partition.node_count;
    const std::vector<std::string> partition_names = choices(job.partition, query.partitions);

    SiteInfo site;
    site.has_all_nodes = query.needs_all_nodes || node_count <= most_nodes_always_read || partition_names.size() > 1;
    auto nodes = cached_nodes(node_, site.has_all_nodes ? "" : node_name_);
    if (nodes && !site.has_all_nodes && (nodes->empty() || query.wanted > nodes->front().memory)) {
        site.has_all_nodes = true;
        nodes = cached_nodes(node_, "");
    }
    if (!nodes) return nodes.failure();
    site.nodes = *nodes;
    for (const NodeInfo& node : site.nodes) {
        if (node.name == node_name_) site.own_node = node;
    }
    if (!site.own_node) return Failure{"slurmctld", "it does not list this node"};

    std::vector<SiteLimits> found;
    for (const std::string& name : partition_names) {
        const auto partition = std::find_if(partitions->begin(), partitions->end(),
                                            [&](const PartitionInfo& one) { return one.name == name; });
        if (partition == partitions->end() && found.empty())
            return Failure{"slurmctld", "it does not list the job's partition"};
        if (partition == partitions->end()) continue;
        site.partition = *partition;
        for (const std::string& qos : choices(job.qos, query.qos)) {
            auto limits = limits_with(node_, job, site, qos);
            if (!limits && found.empty()) return limits;
            if (limits) found.push_back(*limits);
        }
    }
    return widest_limits(job, query.share, found.front(), found);
}

} // namespace oomwhy
