#include "slurm/plugstack.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <set>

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

// Slurm wants the keyword in lower case, and takes a carriage return for part of the word before it.
std::optional<std::string> slurm_objection(const std::string& place, std::string_view keyword, std::string_view rest) {
    if (keyword != lower_case(keyword)) return place + " has its keyword in capitals";
    if (starts_with(rest, "\r")) return place + " ends with a carriage return";
    return std::nullopt;
}

Reading<PluginLine> search(const std::string& path, std::set<std::string>& visited) {
    constexpr std::size_t most_files = 1000; // An include of "./*" gives the same file ever longer names.
    Failure missing = {path, "no line loads spank_oomwhy.so"};
    if (visited.size() == most_files || !visited.insert(path).second) return missing;
    const auto contents = read_file(path);
    if (!contents) return contents.failure();
    std::string_view text = *contents;
    for (int number = 1; !text.empty(); ++number) {
        std::string_view line = take_until(text, '\n');
        line = line.substr(0, line.find('#'));
        const std::string_view typed_keyword = take_word(line);
        const std::string keyword = lower_case(typed_keyword);
        const std::string target(take_word(line));
        const std::string place = format("{}:{}", path, number);
        const auto objection = slurm_objection(place, typed_keyword, line);
        if (keyword == "include" && !target.empty()) {
            const std::string directory = target[0] == '/' ? "" : path.substr(0, path.rfind('/') + 1);
            for (const std::string& included : files_matching(directory + target)) {
                auto found = search(included, visited);
                if (found && objection) (*found).unread_by_slurm = objection;
                if (found && target[0] != '/' && target.find_first_of("/*") != std::string::npos) {
                    (*found).unsent_include = place;
                }
                if (found) return found;
                if (found.failure().error == EACCES) missing = found.failure();
            }
        } else if (has_item("optional,required", keyword) && ends_with('/' + target, "/spank_oomwhy.so")) {
            PluginLine found = {place, keyword == "required", target, {}, objection};
            while (!trim(line).empty()) found.arguments.emplace_back(take_word(line));
            return found;
        }
    }
    return missing;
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

Reading<PluginLine> find_plugin_line(const std::string& path) {
    std::set<std::string> visited;
    return search(path, visited);
}

} // namespace oomwhy
