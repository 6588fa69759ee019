#include "base/format.h"
#include "base/text.h"
#include "commands/doctor/check_result.h"
#include "commands/doctor/plugstack.h"
#include "settings/settings.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

namespace oomwhy {
namespace {

std::string plugstack_path(const SlurmConfig& config) {
    const char* chosen = std::getenv("SLURM_CONF");
    std::string slurm_conf = chosen != nullptr ? chosen : config.value("SLURM_CONF");
    if (::access(slurm_conf.c_str(), F_OK) != 0) slurm_conf = "/run/slurm/conf/slurm.conf"; // Configless.
    const std::string name =
        config.value("PlugStackConfig").empty() ? "plugstack.conf" : config.value("PlugStackConfig");
    return name[0] == '/' ? name : slurm_conf.substr(0, slurm_conf.rfind('/') + 1) + name;
}

std::string plugin_file(const std::string& path, const SlurmConfig& config) {
    const std::string plugin_dir = config.value("PluginDir");
    std::string file = path;
    for (std::string_view rest = plugin_dir; path[0] != '/' && !rest.empty();) {
        file = format("{}/{}", take_until(rest, ':'), path);
        if (::access(file.c_str(), F_OK) == 0) break;
    }
    return file;
}

std::string release_name(SlurmRelease release) {
    return format("{}.{:02}", release.year, release.month);
}

CheckResult check_release(unsigned version, const SlurmConfig& config) {
    const SlurmRelease built = {static_cast<int>(version >> 16U & 0xffU), static_cast<int>(version >> 8U & 0xffU)};
    const auto running = config.release();
    if (!running) return CheckResult::skipped("release", "scontrol does not show Slurm's version");
    if (built == *running) return CheckResult::ok("release", "the plugin was built for Slurm " + release_name(built));
    return CheckResult::problem(
        "release",
        format("the plugin was built for Slurm {}, but {} runs", release_name(built), release_name(*running)),
        format("install or build oomwhy for Slurm {}", release_name(*running)));
}

} // namespace

CheckResults check_plugin(const SlurmConfig& config) {
    const std::string plugstack = plugstack_path(config);
    const auto line = find_plugin_line(plugstack);
    if (!line && line.failure().error == EACCES) {
        return {CheckResult::problem("plugstack", line.failure().text(), "make it readable by all: srun reads it too")};
    }
    if (!line) {
        return {CheckResult::problem("plugstack", line.failure().text(),
                                     format("add to {}: optional {}", plugstack, OOMWHY_PLUGIN_PATH))};
    }
    CheckResults findings;
    findings.push_back(line->unread_by_slurm
                           ? CheckResult::problem("plugstack",
                                                  *line->unread_by_slurm + ", so Slurm does not load the plugin",
                                                  "write the keyword in lower case, and end lines with a newline alone")
                           : CheckResult::ok("plugstack", "the plugin is listed at " + line->place));
    findings.push_back(line->required
                           ? CheckResult::problem("optional",
                                                  "the plugin is required: if it fails to load, so does every job",
                                                  "change `required` to `optional` at " + line->place)
                           : CheckResult::ok("optional", "jobs run even if the plugin fails to load"));
    const Settings settings = parse_arguments(line->arguments);
    findings.push_back(settings.problems.empty() ? CheckResult::ok("arguments", "the plugin's arguments are understood")
                                                 : CheckResult::problem("arguments", join(settings.problems, "; "),
                                                                        "correct them at " + line->place));

    for (CheckResult& finding : check_retries(config, line->arguments)) findings.push_back(std::move(finding));

    const std::string file = plugin_file(line->path, config);
    void* plugin = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto* version = plugin != nullptr ? static_cast<const unsigned*>(::dlsym(plugin, "plugin_version")) : nullptr;
    if (version == nullptr) {
        const char* error = ::dlerror();
        findings.push_back(CheckResult::problem(
            "loads", error != nullptr ? error : file + " is no plugin",
            format("install oomwhy on this host, and name {} at {}", OOMWHY_PLUGIN_PATH, line->place)));
        return findings;
    }
    findings.push_back(CheckResult::ok("loads", file + " loads"));
    findings.push_back(check_release(*version, config));
    return findings;
}

} // namespace oomwhy
