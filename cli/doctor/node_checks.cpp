#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "cgroup/memory.h"
#include "doctor/check_result.h"
#include "slurm/measurement.h"
#include "slurm/program.h"

#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace oomwhy {
namespace {

constexpr const char* nodes_are_private = "PrivateData=nodes hides the nodes' settings from you: run it as root";

// Empty if they are private.
std::vector<NodeRow> load_nodes(const SlurmConfig& config) {
    try {
        return read_nodes();
    } catch (const SlurmError&) {
        if (!config.lists("PrivateData", "nodes")) throw;
        return {};
    }
}

CheckResult check_doubled_limit(const SlurmConfig& config, const std::vector<NodeRow>& nodes) {
    const auto release = config.release();
    if (!release) return CheckResult::skipped("doubled-limit", "scontrol does not show Slurm's version");
    if (release->doubles_limits() && nodes.empty()) return CheckResult::skipped("doubled-limit", nodes_are_private);
    const bool has_threads =
        std::any_of(nodes.begin(), nodes.end(), [](const NodeRow& node) { return node.threads_per_core > 1; });
    if (!release->doubles_limits() || !has_threads) {
        return CheckResult::ok("doubled-limit",
                               "this cluster is not open to the doubled limits of Slurm's ticket 11148");
    }
    return CheckResult::problem(
        "doubled-limit",
        "with --mem-per-cpu and --threads-per-core, Slurm before 20.11.6 can set a limit of twice the "
        "allocation (its ticket 11148)",
        "upgrade Slurm, or give the nodes ThreadsPerCore=1 in slurm.conf");
}

CheckResult check_real_memory(const NodeRow& node, Bytes ram) {
    const Bytes most = ram - std::max(Bytes::mib(256), ram.percent(2));
    const Bytes for_jobs = node.memory - node.kept_for_system;
    const std::string text =
        format("jobs on {} can be given {}, and it has {}", node.name, exact_size(for_jobs), exact_size(ram));
    if (for_jobs <= most) return CheckResult::ok("real-memory", text);
    return CheckResult::problem("real-memory", text + ": it can run out while every job is within its limit",
                                format("set RealMemory={} or less for it in slurm.conf, or raise MemSpecLimit",
                                       (most + node.kept_for_system).count() / Bytes::mib(1).count()));
}

CheckResult check_throttling(const SiteSettings& site, CgroupVersion version) {
    if (version == CgroupVersion::v1 || site.allowed_ram_percent <= 100) {
        return CheckResult::ok("allowed-ram", "a job that overruns is stopped, not throttled");
    }
    return CheckResult::problem(
        "allowed-ram",
        format("with AllowedRAMSpace={:g} on cgroup v2, a job that passes its allocation is throttled "
               "almost to a halt",
               site.allowed_ram_percent),
        "set AllowedRAMSpace=100 in cgroup.conf");
}

CheckResults check_swap(const SlurmConfig& config, const SiteSettings& site, const CgroupSource& source,
                        bool has_swap) {
    if (!has_swap) {
        return {CheckResult::ok("swap-limit", "this node has no swap"),
                CheckResult::ok("swap-accounting", "this node has no swap"),
                CheckResult::ok("swap-allowance", "this node has no swap")};
    }
    const bool is_v2 = source.version() == CgroupVersion::v2;
    const std::vector<std::string> cgroups = source.subtree(source.mount().root);
    const bool is_accounted = std::any_of(cgroups.begin(), cgroups.end(), [&](const std::string& cgroup) {
        return static_cast<bool>(source.read(cgroup, is_v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes"));
    });
    const bool is_inflated =
        is_v2 && site.constrain_swap && config.release().value_or(SlurmRelease()).inflates_v2_swap();
    return {site.constrain_swap
                ? CheckResult::ok("swap-limit", "jobs' swap is limited")
                : CheckResult::problem("swap-limit", "a job that overruns its limit can fill this node's swap",
                                       with_cgroup_limits(config, "set ConstrainSwapSpace=yes in cgroup.conf")),
            is_accounted ? CheckResult::ok("swap-accounting", "the kernel counts each job's swap")
                         : CheckResult::problem("swap-accounting",
                                                "the kernel does not count swap by cgroup, so it cannot be limited",
                                                "boot with swapaccount=1, or turn swap off"),
            is_inflated
                ? CheckResult::problem(
                      "swap-allowance",
                      "on cgroup v2, Slurm before 23.02.6 adds a job's whole memory limit to its swap allowance",
                      "upgrade Slurm, or turn swap off")
                : CheckResult::ok("swap-allowance", "this Slurm sets the swap allowance as configured")};
}

// slurmstepd opens it as root, so an ordinary user's being refused means nothing.
CheckResult check_kernel_log() {
    const auto log = Descriptor::open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status {};
    const bool is_device = ::stat("/dev/kmsg", &status) == 0 && S_ISCHR(status.st_mode);
    if (is_device && log) return CheckResult::ok("kernel-log", "/dev/kmsg can be read");
    if (is_device && ::geteuid() != 0)
        return CheckResult::skipped("kernel-log", "/dev/kmsg is there, but only root can try it");
    return CheckResult::problem("kernel-log",
                                (log ? "/dev/kmsg is not the kernel's device" : log.failure().text()) +
                                    ", so reports cannot name the victim",
                                "give slurmd /dev/kmsg; in a container, with CAP_SYSLOG");
}

// Enterprise Linux builds it in, but leaves it off. Only some stalls are lost without it, so this is no problem.
CheckResult check_pressure() {
    if (read_file("/proc/pressure/memory"))
        return CheckResult::ok("pressure", "the kernel measures waiting for memory");
    return CheckResult::skipped("pressure",
                                "the kernel does not measure waiting for memory, so only jobs that have all but "
                                "stopped are reported as stalled: boot with psi=1 to hear of the others");
}

} // namespace

CheckResults check_node(const SlurmConfig& config) {
    const std::vector<NodeRow> nodes = load_nodes(config);
    CheckResults findings = {check_doubled_limit(config, nodes)};

    utsname system{};
    struct sysinfo memory {};
    ::uname(&system);
    std::string_view host_name = system.nodename;
    const std::string_view host = take_until(host_name, '.');
    const char* own_name = std::getenv("SLURMD_NODENAME"); // In a job.
    const auto node = std::find_if(nodes.begin(), nodes.end(), [host, own_name](const NodeRow& known) {
        return own_name != nullptr ? known.name == own_name : known.host.substr(0, known.host.find('.')) == host;
    });
    if ((node == nodes.end() && own_name == nullptr) || ::sysinfo(&memory) != 0) {
        const char* why =
            nodes.empty() ? "Slurm does not show you whether this host runs jobs" : "this host runs no jobs";
        findings.push_back(
            CheckResult::skipped("node", format("{}: try `srun oomwhy doctor` for a node's checks", why)));
        return findings;
    }
    findings.push_back(node == nodes.end() ? CheckResult::skipped("real-memory", nodes_are_private)
                                           : check_real_memory(*node, Bytes(memory.totalram) * memory.mem_unit));
    findings.push_back(check_kernel_log());
    findings.push_back(check_pressure());
    const auto site = config.site();
    const auto member = membership_in(read_file("/proc/self/cgroup"));
    const auto mount = member ? mount_in(read_file("/proc/self/mountinfo"), *member) : member.failure();
    if (!site || !mount) {
        findings.push_back(CheckResult::skipped("node", (site ? mount.failure() : site.failure()).text()));
        return findings;
    }
    const CgroupSource source(member->version, *mount);
    findings.push_back(check_throttling(*site, source.version()));
    for (CheckResult& finding : check_swap(config, *site, source, memory.totalswap > 0))
        findings.push_back(std::move(finding));
    return findings;
}

} // namespace oomwhy
