#include "base/text.h"
#include "commands/doctor/finding.h"

#include <sys/resource.h>

namespace oomwhy {
namespace {

Finding require(bool holds, const char* check, const char* if_so, const char* if_not, const char* fix) {
    return holds ? Finding::ok(check, if_so) : Finding::problem(check, if_not, fix);
}

Finding check_address_space(const SlurmConfig& config) {
    const bool is_propagated =
        config.value("PropagateResourceLimitsExcept").empty()
            ? config.lists("PropagateResourceLimits", "ALL") || config.lists("PropagateResourceLimits", "AS")
            : !config.lists("PropagateResourceLimitsExcept", "AS") &&
                  !config.lists("PropagateResourceLimitsExcept", "ALL");
    if (!is_propagated) return Finding::ok("ulimit", "a login shell's ulimit -v does not reach jobs");
    rlimit limit{};
    if (::getrlimit(RLIMIT_AS, &limit) != 0) return Finding::skipped("ulimit", "this shell's limits cannot be read");
    if (limit.rlim_cur == RLIM_INFINITY) return Finding::ok("ulimit", "this shell has no ulimit -v to pass on to jobs");
    return Finding::problem("ulimit",
                            "jobs inherit this shell's ulimit -v of " + exact_size(Bytes(limit.rlim_cur)) +
                                ", whatever they ask for",
                            "add AS to PropagateResourceLimitsExcept in slurm.conf");
}

} // namespace

Findings check_settings(const SlurmConfig& config) {
    const auto site = config.site();
    return {
        require(config.lists("TaskPlugin", "task/cgroup") || config.lists("TaskPlugin", "cgroup"), "task-cgroup",
                "task/cgroup is in use", "without task/cgroup, jobs get no memory limit",
                "add task/cgroup to TaskPlugin in slurm.conf"),
        site ? require(site->constrain_ram, "constrain-ram", "jobs are limited to their memory",
                       "a job can use more than it was allocated, and the node can run out",
                       "set ConstrainRAMSpace=yes in cgroup.conf")
             : Finding::problem("constrain-ram", "Slurm shows no cgroup.conf", "create it, with ConstrainRAMSpace=yes"),
        require(contains(lower_case(config.value("SelectTypeParameters")), "memory"), "consumable",
                "memory is a consumable resource",
                "memory is not a consumable resource, so jobs are not kept apart by it",
                "set SelectTypeParameters=CR_Core_Memory or CR_CPU_Memory in slurm.conf"),
        require(config.stores_comments(), "job-comment", "accounting keeps the job's comment",
                "accounting keeps no comments, so the reason for a kill is lost when the job ends",
                config.value("AccountingStoreJobComment").empty()
                    ? "add job_comment to AccountingStoreFlags in slurm.conf"
                    : "set AccountingStoreJobComment=yes in slurm.conf"),
        require(!config.lists("JobAcctGatherParams", "OverMemoryKill"), "over-memory-kill",
                "only the kernel enforces memory limits",
                "with OverMemoryKill, Slurm cancels jobs on sampled figures, and oomwhy cannot explain that",
                "remove OverMemoryKill from JobAcctGatherParams in slurm.conf"),
        check_address_space(config),
    };
}

} // namespace oomwhy
