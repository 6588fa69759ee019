#include "base/format.h"
#include "base/text.h"
#include "doctor/check_result.h"

#include <sys/resource.h>

namespace oomwhy {
namespace {

CheckResult require(bool holds, const char* check, const char* if_so, const char* if_not, const std::string& fix) {
    return holds ? CheckResult::ok(check, if_so) : CheckResult::problem(check, if_not, fix);
}

// PropagateResourceLimitsExcept would override a list of limits, and pass on all the others.
const char* address_space_fix(const SlurmConfig& config) {
    if (!config.value("PropagateResourceLimitsExcept").empty() || config.lists("PropagateResourceLimits", "ALL")) {
        return "add AS to PropagateResourceLimitsExcept in slurm.conf";
    }
    return lower_case(config.value("PropagateResourceLimits")) == "as"
               ? "set PropagateResourceLimits=NONE in slurm.conf"
               : "remove AS from PropagateResourceLimits in slurm.conf";
}

CheckResult check_address_space(const SlurmConfig& config) {
    const bool is_propagated =
        config.value("PropagateResourceLimitsExcept").empty()
            ? config.lists("PropagateResourceLimits", "ALL") || config.lists("PropagateResourceLimits", "AS")
            : !config.lists("PropagateResourceLimitsExcept", "AS") &&
                  !config.lists("PropagateResourceLimitsExcept", "ALL");
    if (!is_propagated) return CheckResult::ok("ulimit", "a login shell's ulimit -v does not reach jobs");
    rlimit limit{};
    if (::getrlimit(RLIMIT_AS, &limit) != 0)
        return CheckResult::skipped("ulimit", "this shell's limits cannot be read");
    if (limit.rlim_cur == RLIM_INFINITY)
        return CheckResult::ok("ulimit", "this shell has no ulimit -v to pass on to jobs");
    return CheckResult::problem("ulimit",
                                "jobs inherit this shell's ulimit -v of " + exact_size(Bytes(limit.rlim_cur)) +
                                    ", whatever they ask for",
                                address_space_fix(config));
}

// Both halves matter: select/linear refuses the others' values, and with no default every job takes a whole node's
// memory.
std::string consumable_fix(const SlurmConfig& config) {
    std::string change = "add CR_Core_Memory to SelectTypeParameters";
    if (contains(config.value("SelectType"), "linear")) change = "add CR_Memory to SelectTypeParameters";
    for (const char* resource : {"CR_CPU", "CR_Core", "CR_Socket"}) {
        if (config.lists("SelectTypeParameters", resource)) {
            change = format("change {0} to {0}_Memory in SelectTypeParameters", resource);
        }
    }
    const bool has_default =
        parse_integer(config.value("DefMemPerCPU")) || parse_integer(config.value("DefMemPerNode"));
    return format(
        "in slurm.conf, {}{}", change,
        has_default ? "" : ", and set DefMemPerCPU: without it a job that asks for no memory takes all of a node's");
}

std::string comment_fix(const SlurmConfig& config) {
    const char* fix = config.value("AccountingStoreJobComment").empty()
                          ? "add job_comment to AccountingStoreFlags in slurm.conf"
                          : "set AccountingStoreJobComment=yes in slurm.conf";
    return contains(config.value("AccountingStorageType"), "slurmdbd") ? fix
                                                                       : format("set up slurmdbd, and then {}", fix);
}

} // namespace

std::string with_cgroup_limits(const SlurmConfig& config, const std::string& fix) {
    if (!config.lists("JobAcctGatherParams", "OverMemoryKill")) return fix;
    return fix + ", and in the same change remove OverMemoryKill from JobAcctGatherParams in slurm.conf: Slurm's "
                 "daemons refuse to start with both";
}

// Slurm's defaults serve, and a user can make up for either setting. So only a site that asks for retries has a
// problem.
CheckResult check_retries(const SlurmConfig& config, const std::vector<std::string>& arguments) {
    std::string most;
    for (const std::string& argument : arguments) {
        if (starts_with(lower_case(argument), "retry=")) most = lower_case(argument.substr(argument.find('=') + 1));
    }
    if (most == "off" || most == "0") return CheckResult::skipped("retry", "the plugin's arguments turn retries off");
    const char* only_on_request = "with JobRequeue=0, --oomwhy-retry works only beside --requeue";
    const auto is_on = [&config](const char* key) { return has_item("1,yes", lower_case(config.value(key))); };
    return is_on("JobRequeue") ? CheckResult::ok("retry", "jobs can be requeued, as --oomwhy-retry needs")
           : most.empty()
               ? CheckResult::ok("retry", only_on_request)
               : CheckResult::problem("retry", only_on_request,
                                      "tell users so, and remove the plugin's retry= argument; or set JobRequeue=1 in "
                                      "slurm.conf, which also reruns every job whose node fails");
}

CheckResults check_settings(const SlurmConfig& config) {
    const auto site = config.site();
    return {
        require(config.lists("TaskPlugin", "task/cgroup") || config.lists("TaskPlugin", "cgroup"), "task-cgroup",
                "task/cgroup is in use", "without task/cgroup, jobs get no memory limit",
                with_cgroup_limits(config, "add task/cgroup to TaskPlugin in slurm.conf")),
        site ? require(site->constrain_ram, "constrain-ram", "jobs are limited to their memory",
                       "a job can use more than it was allocated, and the node can run out",
                       with_cgroup_limits(config, "set ConstrainRAMSpace=yes in cgroup.conf"))
             : CheckResult::problem("constrain-ram", "Slurm shows no cgroup.conf",
                                    with_cgroup_limits(config, "create it, with ConstrainRAMSpace=yes")),
        require(contains(lower_case(config.value("SelectTypeParameters")), "memory"), "consumable",
                "memory is a consumable resource",
                "memory is not a consumable resource, so jobs are not kept apart by it", consumable_fix(config)),
        require(config.stores_comments(), "job-comment", "accounting keeps the job's comment",
                "accounting keeps no comments, so the reason for a kill is lost when the job ends",
                comment_fix(config)),
        require(!config.lists("JobAcctGatherParams", "OverMemoryKill"), "over-memory-kill",
                "only the kernel enforces memory limits",
                "with OverMemoryKill, Slurm cancels jobs on sampled figures, and the plugin cannot explain that",
                "remove OverMemoryKill from JobAcctGatherParams in slurm.conf, and in the same change turn on "
                "task/cgroup and ConstrainRAMSpace, or nothing will limit jobs"),
        check_address_space(config),
    };
}

} // namespace oomwhy
