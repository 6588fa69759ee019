#include "doctor/plugstack_location.h"

#include "base/format.h"
#include "base/text.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

namespace oomwhy {
namespace {

constexpr const char* cached_slurm_conf = "/run/slurm/conf/slurm.conf";

bool exists(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

std::string directory_of(const std::string& path) {
    return path.substr(0, path.rfind('/') + 1);
}

// "SlurmctldHost[0] = head(10.0.0.1)"
bool is_controller(const SlurmConfig& config) {
    utsname system{};
    ::uname(&system);
    const auto short_name = [](std::string_view name) { return name.substr(0, name.find_first_of(".(")); };
    return short_name(system.nodename) == short_name(config.value("SlurmctldHost[0]"));
}

} // namespace

PlugstackLocation::PlugstackLocation(const SlurmConfig& config)
    : controller_directory_(directory_of(config.value("SLURM_CONF"))) {
    const char* chosen = std::getenv("SLURM_CONF");
    std::string slurm_conf = chosen != nullptr ? chosen : config.value("SLURM_CONF");
    if (!exists(slurm_conf) && exists(cached_slurm_conf)) slurm_conf = cached_slurm_conf;
    directory_ = directory_of(slurm_conf);
    const std::string name = config.value("PlugStackConfig");
    file_ = starts_with(name, "/") ? name : directory_ + (name.empty() ? "plugstack.conf" : name);

    if (!config.lists("SlurmctldParameters", "enable_configless") || starts_with(name, "/")) return;
    if (!exists(slurm_conf)) {
        kind_ = Kind::fetched;
    } else if (slurm_conf == cached_slurm_conf || ends_with(directory_, "/conf-cache/")) {
        kind_ = Kind::cached;
    } else if (is_controller(config)) {
        kind_ = Kind::controller;
    }
}

bool PlugstackLocation::is_sent(const std::string& place) const {
    return kind_ != Kind::own && directory_of(place) == directory_;
}

std::string PlugstackLocation::original(const std::string& place) const {
    if (!is_sent(place) || kind_ == Kind::controller) return place;
    return format("the controller's {}{}", controller_directory_, place.substr(directory_.size()));
}

std::string PlugstackLocation::with_reconfigure(const std::string& place, const std::string& fix) const {
    return is_sent(place) ? "run `scontrol reconfigure` after you " + fix : fix;
}

} // namespace oomwhy
