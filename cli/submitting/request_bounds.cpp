#include "submitting/request_bounds.h"

#include "base/format.h"
#include "base/text.h"
#include "slurm/program.h"

#include <algorithm>

namespace oomwhy {
namespace {

// "MaxTRESPJ=cpu=4,mem=200" or "GrpTRES=cpu=N(0),mem=500(80)"
void add_limit(AccountedLimits& limits, std::string_view key, std::string_view list) {
    const auto most = [list](std::string_view name) {
        const std::string_view value = tres_value(list, name);
        return parse_integer(value.substr(0, value.find('(')));
    };
    const auto memory = most("mem");
    if (key == "MinTRESPJ") {
        limits.least_in_all = most("billing") ? Bytes::unlimited() : Bytes::mib(memory.value_or(0));
        return;
    }
    if (most("billing") || (memory && contains(key, "Mins"))) limits.has_other_limit = true;
    if (!memory || contains(key, "Mins")) return;
    Bytes& kept = key == "MaxTRESPN" ? limits.on_node : limits.in_all;
    kept = std::min(kept, Bytes::mib(*memory));
}

// A job that chooses among the nodes may get only the smallest.
Bytes most_on_nodes(const std::vector<NodeRow>& nodes, const std::string& partition, const Layout& layout,
                    bool chooses_nodes) {
    std::vector<Bytes> sizes;
    for (const NodeRow& node : nodes) {
        if (has_item(node.partitions, partition) && node.cpus >= layout.shares(MemoryRequest::Per::cpu))
            sizes.push_back(node.memory - node.kept_for_system);
    }
    std::sort(sizes.rbegin(), sizes.rend());
    if (sizes.size() < std::max<std::uint64_t>(layout.nodes, 1)) return {};
    return chooses_nodes ? sizes.back() : sizes[std::max<std::uint64_t>(layout.nodes, 1) - 1];
}

// The static command cannot ask the system's directory of users.
std::string own_user_name() {
    return std::string(trim(output_of({"id", "-un"})));
}

// For a job that names none. Each line is "DefaultQOS|QOS,QOS", and only accounting has them.
std::string default_qos(const HistoryCache& cache, const std::string& account) {
    const std::string listing = cache.of_last_minutes<std::string>("qos-" + digest_text(account), [&] {
        std::vector<std::string> command = {"sacctmgr",
                                            "--noheader",
                                            "--parsable2",
                                            "show",
                                            "associations",
                                            "user=" + own_user_name(),
                                            "cluster=" + cache.site()->cluster,
                                            "format=DefaultQOS,QOS"};
        if (!account.empty()) command.push_back("account=" + account);
        return output_of(command);
    });
    std::vector<std::string> names;
    for (std::string_view rest = listing; !rest.empty();) {
        std::string_view allowed = take_until(rest, '\n');
        const std::string_view own = take_until(allowed, '|');
        names.emplace_back(!own.empty() ? own : contains(allowed, ",") ? "normal" : allowed);
    }
    return join(names, ",");
}

AccountedLimits limits_for(const SbatchCall& call, const HistoryCache& cache) {
    std::string qos;
    for (const PartitionFacts& partition : partitions_of(call, cache.site().value())) qos += partition.qos + ',';
    const auto all = cache.from_controller<std::vector<AccountedLimits>>("limits", [&] {
        return parse_accounted_limits(
            output_of({"scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos", "users=" + own_user_name()}));
    });
    const bool may_matter = std::any_of(all.begin(), all.end(), [](const AccountedLimits& one) {
        return !one.qos.empty() &&
               (one.has_other_limit || one.least_in_all > Bytes() || !std::min(one.on_node, one.in_all).is_unlimited());
    });
    const std::string account = lower_case(call.value("--account").value_or(default_account(all)));
    qos += call.has("--qos") ? *call.value("--qos") : may_matter ? default_qos(cache, account) : "";
    return lowest_limits(all, lower_case(qos), account);
}

} // namespace

std::vector<AccountedLimits> parse_accounted_limits(std::string_view listing) {
    std::vector<AccountedLimits> all;
    const auto name_in = [](std::string_view value) { return std::string(value.substr(0, value.find('('))); };
    while (!trim(listing).empty()) {
        std::string_view value = take_word(listing);
        const std::string_view key = take_until(value, '=');
        if (key == "ClusterName" || key == "QOS") all.emplace_back();
        if (all.empty()) continue;
        AccountedLimits& limits = all.back();
        if (key == "QOS") limits.qos = name_in(value);
        if (key == "Account" && !value.empty()) limits.account = value;
        if (key == "UserName") limits.is_users = !value.empty();
        if (key == "DefAssoc") limits.is_default = value == "Yes";
        if (key == "ParentAccount") limits.parent = name_in(value);
        if (starts_with(key, "GrpTRES") || starts_with(key, "MaxTRES") || key == "MinTRESPJ")
            add_limit(limits, key, value);
    }
    return all;
}

std::string default_account(const std::vector<AccountedLimits>& all) {
    const auto found =
        std::find_if(all.begin(), all.end(), [](const AccountedLimits& one) { return one.is_users && one.is_default; });
    return found == all.end() ? "" : found->account;
}

AccountedLimits lowest_limits(const std::vector<AccountedLimits>& all, std::string_view qos,
                              std::string_view accounts) {
    AccountedLimits lowest;
    std::set<std::string> above;
    const auto keep_to = [&](const AccountedLimits& one) {
        lowest.on_node = std::min(lowest.on_node, one.on_node);
        lowest.in_all = std::min(lowest.in_all, one.in_all);
        lowest.has_other_limit = lowest.has_other_limit || one.has_other_limit;
        lowest.least_in_all = std::max(lowest.least_in_all, one.least_in_all);
        above.insert(one.is_users ? one.account : one.parent);
    };
    for (const AccountedLimits& one : all) {
        if (one.qos.empty() ? one.is_users && (accounts.empty() || has_item(accounts, one.account))
                            : has_item(qos, one.qos))
            keep_to(one);
    }
    for (std::size_t known = 0; std::exchange(known, above.size()) < above.size();) {
        for (const AccountedLimits& one : all) {
            if (one.qos.empty() && !one.is_users && above.count(one.account) != 0) keep_to(one);
        }
    }
    return lowest;
}

Bytes find_submission_ceiling(const SbatchCall& call, const HistoryCache& cache, MemoryRequest wanted, Bytes proven) {
    const Layout layout = layout_of(call);
    const std::uint64_t shares = layout.shares(wanted.per);
    const bool is_tied = call.has("--constraint") || call.has("--nodelist") || call.has("--nodefile") ||
                         call.has("--exclude") || call.has("--reservation");
    const bool chooses_nodes = is_tied || call.has("--gres") || layout.gpus > 0;
    Bytes on_node = Bytes::unlimited();
    for (const PartitionFacts& partition : partitions_of(call, cache.site().value())) {
        if (const auto& most = partition.most) on_node = std::min(on_node, most->size * layout.shares(most->per));
        if (wanted.size <= proven && !is_tied) continue;
        const std::string question = digest_text(format("{} {} {}", partition.name, layout.text(), chooses_nodes));
        const auto by_nodes = cache.of_last_minutes<Bytes>(
            "nodes-" + question, [&] { return most_on_nodes(read_nodes(), partition.name, layout, chooses_nodes); });
        on_node = std::min(on_node, is_tied ? by_nodes : std::max(by_nodes, proven * shares));
    }
    if (cache.site()->enforces_limits) {
        const AccountedLimits limits = limits_for(call, cache);
        on_node = std::min({on_node, limits.on_node, limits.in_all / layout.nodes,
                            limits.has_other_limit ? proven * shares : Bytes::unlimited()});
    }
    return on_node.is_unlimited() ? on_node : Bytes::mib((on_node / shares).whole_mib());
}

Bytes find_submission_floor(const SbatchCall& call, const HistoryCache& cache, const MemoryRequest& own) {
    if (!cache.site()->enforces_limits) return {};
    const Layout layout = layout_of(call);
    const std::uint64_t times = own.per == MemoryRequest::Per::node  ? layout.nodes
                                : own.per == MemoryRequest::Per::cpu ? layout.cpus
                                                                     : layout.gpus;
    return std::min(up_to_mib(limits_for(call, cache).least_in_all / times), own.size);
}

} // namespace oomwhy
