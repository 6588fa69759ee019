#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "doctor/check_result.h"
#include "settings/settings.h"
#include "slurm/plugstack.h"
#include "slurm/program.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace oomwhy {
namespace {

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

// The plugin names its watcher, and the watcher's caller lies beside that.
CheckResult check_watcher(void* plugin) {
    const auto* path = static_cast<const char*>(::dlsym(plugin, "oomwhy_watcher_path"));
    const auto* build = static_cast<const char*>(::dlsym(plugin, "oomwhy_build_name"));
    if (path == nullptr || build == nullptr) return CheckResult::skipped("watcher", "this plugin names no watcher");
    const std::string watcher = path;
    for (const std::string& program : {watcher, watcher.substr(0, watcher.rfind('/')) + "/oomwhy-call"}) {
        const Outcome outcome = run_program({program, "--version"});
        if (outcome.succeeded && trim(outcome.output) == build) continue;
        return CheckResult::problem(
            "watcher",
            outcome.succeeded
                ? format("{} is of {}, and the plugin of {}", program, printable(trim(outcome.output)), build)
                : format("{} does not run: {}", program, printable(trim(outcome.errors), 200)),
            "install oomwhy on this host again: until then, a kill gets no record and no retry");
    }
    return CheckResult::ok("watcher", watcher + " runs, and is of the plugin's release");
}

// `fix` is for a plugin that does not load.
CheckResults check_loading(const std::string& file, const SlurmConfig& config, const std::string& fix) {
    if (OOMWHY_STATIC) return {CheckResult::skipped("loads", "the static command cannot load a plugin")};
    void* plugin = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto* version = plugin != nullptr ? static_cast<const unsigned*>(::dlsym(plugin, "plugin_version")) : nullptr;
    if (version == nullptr) {
        const char* error = ::dlerror();
        return {CheckResult::problem("loads", error != nullptr ? error : file + " is no plugin", fix)};
    }
    return {CheckResult::ok("loads", file + " loads"), check_release(*version, config), check_watcher(plugin)};
}

std::string add_the_line(const PlugstackLocation& location) {
    return location.with_reconfigure(
        location.file(), format("add to {}: optional {}", location.original(location.file()), OOMWHY_PLUGIN_PATH));
}

// With no file to read, only srun shows what it was sent.
CheckResults check_fetched(const PlugstackLocation& location, const SlurmConfig& config) {
    const std::string file = location.original(location.file());
    if (contains(output_of({"srun", "--help"}), "--oomwhy")) {
        return {CheckResult::ok("plugstack", "srun loads the plugin, as told by " + file),
                CheckResult::skipped("arguments", "this host has no copy of that file: run `srun oomwhy doctor`")};
    }
    if (::access(OOMWHY_PLUGIN_PATH, F_OK) != 0) {
        return {CheckResult::skipped("plugstack",
                                     "this host has neither plugstack.conf nor the plugin: run `srun oomwhy doctor`")};
    }
    CheckResults findings = check_loading(OOMWHY_PLUGIN_PATH, config, "install oomwhy on this host again");
    const auto is_problem = [](const CheckResult& one) { return one.status == CheckResult::Status::problem; };
    if (std::any_of(findings.begin(), findings.end(), is_problem)) return findings;
    return {CheckResult::problem("plugstack", file + " does not have srun load the plugin", add_the_line(location))};
}

CheckResult check_line(const PluginLine& line, const PlugstackLocation& location) {
    if (line.unread_by_slurm) {
        return CheckResult::problem(
            "plugstack", location.original(*line.unread_by_slurm) + ", so Slurm does not load the plugin",
            location.with_reconfigure(line.place,
                                      "write the keyword in lower case, and end lines with a newline alone"));
    }
    if (line.unsent_include && location.kind() == PlugstackLocation::Kind::controller) {
        return CheckResult::problem(
            "plugstack", format("configless nodes are not sent the file that {} includes", *line.unsent_include),
            location.with_reconfigure(location.file(), format("move {} into {}", line.place, location.file())));
    }
    return CheckResult::ok("plugstack", "the plugin is listed at " + location.original(line.place));
}

// Never a problem, since the site has to weigh it.
CheckResult check_peaks(CommentMode mode) {
    if (mode == CommentMode::always)
        return CheckResult::ok("peaks", "healthy jobs keep their true peak, for size, waste and digest");
    return CheckResult::ok("peaks", "size, waste and digest go by Slurm's rough MaxRSS. comment=always would give them "
                                    "true peaks, and cost each healthy job a look-up and an update at slurmctld, and a "
                                    "record in its comment");
}

} // namespace

CheckResults check_plugin(const SlurmConfig& config) {
    const PlugstackLocation location(config);
    if (location.kind() == PlugstackLocation::Kind::fetched) return check_fetched(location, config);
    const auto line = find_plugin_line(location.file());
    if (!line && line.failure().error == EACCES) {
        return {CheckResult::problem("plugstack", line.failure().text(), "make it readable by all: srun reads it too")};
    }
    if (!line) return {CheckResult::problem("plugstack", line.failure().text(), add_the_line(location))};

    const auto at_the_line = [&](const std::string& change) {
        return location.with_reconfigure(line->place, format("{} at {}", change, location.original(line->place)));
    };
    const Settings settings = parse_arguments(line->arguments);
    CheckResults findings = {
        check_line(*line, location),
        line->required
            ? CheckResult::problem("optional", "the plugin is required: if it fails to load, so does every job",
                                   at_the_line("change `required` to `optional`"))
            : CheckResult::ok("optional", "jobs run even if the plugin fails to load"),
        settings.problems.empty()
            ? CheckResult::ok("arguments", "the plugin's arguments are understood")
            : CheckResult::problem("arguments", join(settings.problems, "; "), at_the_line("correct them"))};
    const std::string install = at_the_line(format("install oomwhy on this host, and name {}", OOMWHY_PLUGIN_PATH));
    findings.push_back(check_retries(config, line->arguments));
    findings.push_back(check_peaks(settings.comment));
    for (CheckResult& one : check_loading(plugin_file(line->path, config), config, install))
        findings.push_back(std::move(one));
    return findings;
}

} // namespace oomwhy
