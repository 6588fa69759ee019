#pragma once

#include "base/names.h"
#include "slurm/config.h"

#include <vector>

namespace oomwhy {

struct CheckResult {
    enum class Status { ok, problem, skipped };

    std::string check; // Scripts depend on these names.
    Status status;
    std::string text;
    std::string fix;

    static CheckResult ok(std::string check, std::string text) {
        return {std::move(check), Status::ok, std::move(text), {}};
    }
    static CheckResult skipped(std::string check, std::string why) {
        return {std::move(check), Status::skipped, std::move(why), {}};
    }
    static CheckResult problem(std::string check, std::string text, std::string fix) {
        return {std::move(check), Status::problem, std::move(text), std::move(fix)};
    }
};
using CheckResults = std::vector<CheckResult>;

CheckResults check_plugin(const SlurmConfig& config);
CheckResults check_settings(const SlurmConfig& config);
// What a job needs in order to run again, given the plugin's arguments.
CheckResult check_retries(const SlurmConfig& config, const std::vector<std::string>& arguments);
// Slurm's daemons refuse to start with both OverMemoryKill and cgroup limits, so a fix that adds those says so.
std::string with_cgroup_limits(const SlurmConfig& config, const std::string& fix);
// What only the node itself shows. Skipped on a host that runs no jobs.
CheckResults check_node(const SlurmConfig& config);
// Runs a job.
CheckResults check_live();

} // namespace oomwhy
