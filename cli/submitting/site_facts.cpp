#include "submitting/site_facts.h"

#include "base/text.h"
#include "settings/settings.h"
#include "slurm/plugstack.h"
#include "slurm/program.h"

namespace oomwhy {
namespace {

// `kind` is "Def" or "Max".
std::optional<MemoryRequest> memory_setting(const SlurmConfig& config, std::string_view line, const std::string& kind) {
    for (const bool is_own : {true, false}) {
        for (const auto& [name, per] : {std::pair(kind + "MemPerCPU", MemoryRequest::Per::cpu),
                                        std::pair(kind + "MemPerNode", MemoryRequest::Per::node)}) {
            const auto size =
                parse_slurm_size(is_own ? std::string(word_after(line, ' ' + name + '=')) : config.value(name));
            if (size > Bytes()) return MemoryRequest{per, *size};
        }
    }
    return std::nullopt;
}

} // namespace

SiteFacts parse_site_facts(const SlurmConfig& config, std::string_view partitions) {
    SiteFacts site = {config.value("ClusterName")};
    site.allocates_memory = contains(config.value("SelectTypeParameters"), "MEMORY");
    site.requeues = !has_item("0,no", lower_case(config.value("JobRequeue")));
    site.enforces_limits = config.lists("AccountingStorageEnforce", "limits");
    site.stores_comments = config.stores_comments();
    site.counts_in_gib = config.lists("SchedulerParameters", "default_gbytes");
    while (!partitions.empty()) {
        const std::string_view line = take_until(partitions, '\n');
        if (!starts_with(line, "PartitionName=")) continue;
        const std::string_view qos = word_after(line, " QoS=");
        site.partitions.push_back({std::string(word_after(line, "PartitionName=")),
                                   std::string(qos == "N/A" ? "" : qos), contains(line, " Default=YES"),
                                   contains(line, " OverSubscribe=EXCLUSIVE") || contains(line, " Exclusive=NODE"),
                                   memory_setting(config, line, "Def"), memory_setting(config, line, "Max")});
    }
    return site;
}

SiteFacts read_site_facts(const SlurmConfig& config) {
    SiteFacts site = parse_site_facts(config, output_of({"scontrol", "--all", "--oneliner", "show", "partition"}));
    // Another cluster has a file of its own.
    const auto line =
        variable("SLURM_CLUSTERS").empty() ? find_plugin_line(PlugstackLocation(config).file()) : Failure();
    if (line && !line->unread_by_slurm) site.allows_retry = parse_arguments(line->arguments).most_retries > 0;
    return site;
}

} // namespace oomwhy
