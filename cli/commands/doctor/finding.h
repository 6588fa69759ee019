#pragma once

#include "base/names.h"
#include "slurm/config.h"

#include <vector>

namespace oomwhy {

struct Finding {
    enum class Status { ok, problem, skipped };

    std::string check; // Scripts depend on these names.
    Status status;
    std::string text;
    std::string fix;

    static Finding ok(std::string check, std::string text) {
        return {std::move(check), Status::ok, std::move(text), {}};
    }
    static Finding skipped(std::string check, std::string why) {
        return {std::move(check), Status::skipped, std::move(why), {}};
    }
    static Finding problem(std::string check, std::string text, std::string fix) {
        return {std::move(check), Status::problem, std::move(text), std::move(fix)};
    }
};
using Findings = std::vector<Finding>;

Findings check_plugin(const SlurmConfig& config);
Findings check_settings(const SlurmConfig& config);
// What a job needs in order to run again, given the plugin's arguments.
Findings check_retries(const SlurmConfig& config, const std::vector<std::string>& arguments);
// Slurm's daemons refuse to start with both OverMemoryKill and cgroup limits, so a fix that adds those says so.
std::string with_cgroup_limits(const SlurmConfig& config, const std::string& fix);
// What only the node itself shows. Skipped on a host that runs no jobs.
Findings check_node(const SlurmConfig& config);
// Runs a job.
Findings check_live();

} // namespace oomwhy
