#include "calls/site_limits.h"

#include "base/text.h"
#include "policy/next_request.h"

#include <algorithm>
#include <cmath>

namespace oomwhy {
namespace {

using Amounts = std::map<std::string, double>;

// "cpu=2,mem=1.50G,gres/gpu=1", with memory in MiB; or the weights "CPU=1.0,Mem=.25G", with memory's for a MiB.
Amounts parse_amounts(std::string_view list, bool are_weights) {
    Amounts amounts;
    for_each_tres(list, [&](std::string_view typed, std::string_view value) {
        const std::string name = lower_case(trim(typed));
        const std::size_t digits = std::min(value.find_first_not_of("0123456789."), value.size());
        const double number = parse_decimal('0' + std::string(value.substr(0, digits))).value_or(0);
        const std::size_t unit =
            digits < value.size() ? std::string_view("kmgtp").find(lower_case(value)[digits]) : npos;
        const double scale = unit == npos ? 1 : std::pow(1024.0, static_cast<double>(unit) + (name == "mem" ? -1 : 1));
        amounts[name] = are_weights ? number / scale : number * scale;
    });
    return amounts;
}

// What else a job takes when it takes more memory. Past MaxMemPerCPU, Slurm gives it more CPUs.
class Growth {
public:
    Growth(const JobInfo& job, const SiteInfo& site)
        : job_(job), site_(site), allocated_(parse_amounts(job.alloc_tres, false)),
          weights_(parse_amounts(site.partition.billing_weights, true)) {
        const auto& max_mem = site.partition.max_mem;
        const MemoryRequest::Per per = job.request.value_or(MemoryRequest{}).per;
        if (max_mem && max_mem->per == RequestLimit::Per::cpu && per != MemoryRequest::Per::gpu)
            mib_per_cpu_ = max_mem->size.whole_mib();
        cpu_step_ = std::max({per == MemoryRequest::Per::cpu ? job.cpu_count : job.task_count, job.node_count, 1U});
    }

    // The most MiB, over all of the job's nodes, with which it takes no more than `most` of the resource.
    std::optional<std::uint64_t> most_mib(AccountingLimits::Resource resource, std::uint64_t most) const {
        std::uint64_t fits = 0;
        std::uint64_t too_much = 1ULL << 40U;
        if (amount(resource, too_much) <= most) return std::nullopt;
        while (too_much - fits > 1) {
            const std::uint64_t middle = (fits + too_much) / 2;
            (amount(resource, middle) <= most ? fits : too_much) = middle;
        }
        return fits;
    }

private:
    std::uint64_t amount(AccountingLimits::Resource resource, std::uint64_t mib) const {
        const std::uint64_t needed = mib_per_cpu_ ? divide_up(mib, *mib_per_cpu_) : 0;
        const std::uint64_t cpus = needed <= job_.cpu_count ? job_.cpu_count : divide_up(needed, cpu_step_) * cpu_step_;
        if (resource == AccountingLimits::memory) return mib;
        if (resource == AccountingLimits::cpus || weights_.empty()) return cpus;
        Amounts amounts = allocated_;
        amounts["cpu"] = static_cast<double>(cpus);
        amounts["mem"] = static_cast<double>(mib);
        double of_nodes = 0;
        double of_cluster = 0;
        for (const auto& [name, weight] : weights_) {
            const double part = amounts[name] * weight;
            const bool competes = site_.accounting.bills_largest_resource && !starts_with(name, "license/");
            competes ? of_nodes = std::max(of_nodes, part) : of_cluster += part;
        }
        return static_cast<std::uint64_t>(of_nodes + of_cluster);
    }

    const JobInfo& job_;
    const SiteInfo& site_;
    Amounts allocated_, weights_;
    std::optional<std::uint64_t> mib_per_cpu_;
    std::uint64_t cpu_step_ = 1;
};

// A node with the same features and generic resources, and no fewer CPUs, can take whatever `own` did.
bool is_like(const NodeInfo& node, const NodeInfo& own) {
    return node.cpus >= own.cpus && node.features == own.features && node.gres == own.gres;
}

void add_nodes(SiteLimits& limits, const JobInfo& job, const SiteInfo& site, const NodeInfo& own) {
    const Growth growth(job, site);
    const std::uint64_t node_count = std::max(job.node_count, 1U);
    const auto most_on = [&](const NodeInfo& node) {
        // An exclusive job is given its memory for every CPU of the node.
        if (job.is_exclusive && job.request && job.request->per == MemoryRequest::Per::cpu)
            return node.memory * own.cpus / node.cpus;
        const std::uint64_t cpus = std::min(node.cpus, site.partition.max_cpus_per_node) * node_count;
        const auto by_cpus = growth.most_mib(AccountingLimits::cpus, std::max<std::uint64_t>(cpus, job.cpu_count));
        return by_cpus ? std::min(node.memory, Bytes::mib(*by_cpus / node_count)) : node.memory;
    };
    const std::set<std::string> jobs(job.nodes.begin(), job.nodes.end());
    const std::set<std::string> excluded(job.excluded_nodes.begin(), job.excluded_nodes.end());
    std::vector<Bytes> sizes;
    for (const NodeInfo& node : site.nodes) {
        const bool is_jobs = jobs.count(node.name) != 0;
        const bool can_serve =
            !job.is_tied_to_nodes && node.takes_jobs && node.cpus >= own.cpus && excluded.count(node.name) == 0;
        if (is_jobs || (can_serve && (!job.needs_special_nodes || is_like(node, own)))) sizes.push_back(most_on(node));
        if (!is_jobs && can_serve && is_like(node, own) && node.memory >= own.memory) ++limits.spare_nodes;
    }
    if (node_count == 1 && site.accounting.associations.empty()) limits.sure_to_start = most_on(own);
    // A job of N nodes can have as much on each as the Nth largest has.
    std::sort(sizes.rbegin(), sizes.rend());
    limits.knows_largest_node = site.has_all_nodes && sizes.size() >= node_count;
    limits.limits.push_back({RequestLimit::Source::largest_node, RequestLimit::Per::node,
                             limits.knows_largest_node ? sizes[node_count - 1] : most_on(own)});
}

struct SetLimit {
    RequestLimit::Source source;
    double most;
};

// The first QOS that sets a limit stands for all. Otherwise the association's holds, and a group's at every level.
std::vector<SetLimit> limits_in_force(const AccountingInfo& accounting, std::size_t kind, std::size_t resource) {
    std::array order = {accounting.partition_qos, accounting.job_qos};
    if (order[1] && order[1]->overrides_partition) std::swap(order[0], order[1]);
    double factor = 0;
    for (const auto& qos : order) {
        if (!qos) continue;
        if (const auto most = qos->limits.most[kind][resource])
            return {{RequestLimit::Source::qos, static_cast<double>(*most)}};
        if (factor == 0) factor = qos->limit_factor;
    }
    if (factor == 0 || (kind != AccountingLimits::for_job && kind != AccountingLimits::for_group)) factor = 1;
    std::vector<SetLimit> found;
    for (const AccountingLimits& association : accounting.associations) {
        if (const auto most = association.most[kind][resource])
            found.push_back({RequestLimit::Source::association, static_cast<double>(*most) * factor});
        if (kind != AccountingLimits::for_group && kind != AccountingLimits::group_minutes) break;
    }
    return found;
}

void add_accounting(SiteLimits& limits, const JobInfo& job, const SiteInfo& site) {
    const Growth growth(job, site);
    const double usage_factor = site.accounting.job_qos.value_or(QosInfo{}).usage_factor;
    const double minutes = static_cast<double>(job.time_limit.value_or(std::chrono::minutes()).count()) * usage_factor;
    for (std::size_t kind = 0; kind < AccountingLimits::kind_count; ++kind) {
        const bool is_of_time = kind == AccountingLimits::job_minutes || kind == AccountingLimits::group_minutes;
        const bool is_of_node = kind == AccountingLimits::for_node;
        if (is_of_time && minutes <= 0) continue;
        const std::uint64_t nodes = is_of_node ? std::max(job.node_count, 1U) : 1;
        for (const auto resource : {AccountingLimits::cpus, AccountingLimits::memory, AccountingLimits::billing}) {
            for (const SetLimit& limit : limits_in_force(site.accounting, kind, resource)) {
                const double most = std::min(limit.most / (is_of_time ? minutes : 1), 0x1p40);
                if (const auto mib = growth.most_mib(resource, static_cast<std::uint64_t>(most) * nodes)) {
                    limits.limits.push_back({limit.source,
                                             is_of_node ? RequestLimit::Per::node : RequestLimit::Per::job,
                                             Bytes::mib(*mib / nodes)});
                }
            }
        }
    }
}

} // namespace

Reading<SiteLimits> find_site_limits(const JobInfo& job, const SiteInfo& site, const std::string& node) {
    const auto own =
        std::find_if(site.nodes.begin(), site.nodes.end(), [&](const NodeInfo& one) { return one.name == node; });
    const bool has_own = own != site.nodes.end();
    if (!has_own && !site.own_node) return Failure{"slurmctld", "it does not list this node in the job's partition"};
    SiteLimits limits;
    if (site.partition.max_mem) limits.limits.push_back(*site.partition.max_mem);
    add_nodes(limits, job, site, has_own ? *own : *site.own_node);
    if (!has_own && !limits.knows_largest_node) return Failure{site.partition.name, "no node of it can take the job"};
    add_accounting(limits, job, site);
    return limits;
}

SiteLimits widest_limits(const JobInfo& job, Bytes share, const SiteLimits& present,
                         const std::vector<SiteLimits>& others) {
    const auto ceiling_under = [&](const SiteLimits& limits) {
        JobInfo limited = job;
        limited.site_limits = limits;
        return find_ceiling(job.request.value_or(MemoryRequest{}), share, limited).value_or(Ceiling{}).size;
    };
    SiteLimits widest = present;
    for (const SiteLimits& other : others) {
        if (ceiling_under(other) <= ceiling_under(widest)) continue;
        widest.limits = other.limits;
        widest.knows_largest_node = other.knows_largest_node;
    }
    return widest;
}

} // namespace oomwhy
