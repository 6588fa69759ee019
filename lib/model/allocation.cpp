#include "model/allocation.h"

#include "base/text.h"

namespace oomwhy {

Reading<SiteSettings> parse_site_settings(const std::map<std::string, std::string>& pairs) {
    std::string unread;
    const auto value_of = [&](const char* name) {
        const auto pair = pairs.find(name);
        return pair == pairs.end() ? std::string() : lower_case(trim(pair->second));
    };
    const auto flag = [&](const char* name) {
        const std::string value = value_of(name);
        if (value != "yes" && value != "no") unread = name;
        return value == "yes";
    };
    const auto number = [&](const char* name) { // "80.0%", "30 MB" or "30MB"
        const std::string value = value_of(name);
        const auto parsed = parse_decimal(value.substr(0, value.find_first_of("% m")));
        if (!parsed) unread = name;
        return parsed.value_or(0);
    };
    const SiteSettings site = {flag("ConstrainRAMSpace"), flag("ConstrainSwapSpace"),
                               number("AllowedRAMSpace"), number("AllowedSwapSpace"),
                               number("MaxRAMPercent"),   Bytes::mib(100).percent(number("MinRAMSpace"))};
    if (!unread.empty()) return Failure{"cgroup.conf", "Slurm gave no " + unread};
    return site;
}

} // namespace oomwhy
