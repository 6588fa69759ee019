#include "slurm/config.h"

#include "base/text.h"
#include "slurm/program.h"

namespace oomwhy {

SlurmConfig::SlurmConfig(std::string_view listing) {
    while (!listing.empty()) {
        std::string_view line = take_until(listing, '\n');
        const std::string_view key = trim(take_until(line, '='));
        values_.emplace(key, trim(line) == "(null)" ? "" : trim(line));
    }
}

SlurmConfig SlurmConfig::load() {
    return SlurmConfig(output_of({"scontrol", "show", "config"}));
}

std::string SlurmConfig::value(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
}

bool SlurmConfig::lists(const std::string& key, std::string_view item) const {
    return has_item(lower_case(value(key)), lower_case(item));
}

std::optional<SlurmRelease> SlurmConfig::release() const {
    const std::string version = value("SLURM_VERSION");
    std::string_view rest = version;
    const auto year = parse_integer<int>(take_until(rest, '.'));
    const auto month = parse_integer<int>(take_until(rest, '.'));
    const auto patch = parse_integer<int>(take_until(rest, '-'));
    return year && month && patch ? std::optional(SlurmRelease{*year, *month, *patch}) : std::nullopt;
}

bool SlurmConfig::stores_comments() const {
    return lists("AccountingStoreFlags", "job_comment") || lists("AccountingStoreJobComment", "yes");
}

} // namespace oomwhy
