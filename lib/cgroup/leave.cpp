#include "cgroup/leave.h"

#include "base/file.h"
#include "base/text.h"
#include "cgroup/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

// clone3 with CLONE_INTO_CGROUP, which needs cgroup v2 and Linux 5.7. Older headers lack both.
pid_t fork_into(const std::string& directory) {
    constexpr long clone3 = 435;
    constexpr std::uint64_t into_cgroup = 1ULL << 33U;
    enum Field { flags = 0, exit_signal = 4, cgroup = 10, field_count };
    const auto target = Descriptor::open(directory, O_PATH | O_DIRECTORY);
    if (!target) return -1;
    std::array<std::uint64_t, field_count> arguments{};
    arguments[flags] = into_cgroup;
    arguments[exit_signal] = SIGCHLD;
    arguments[cgroup] = static_cast<std::uint64_t>(target->number());
    return static_cast<pid_t>(::syscall(clone3, arguments.data(), sizeof arguments));
}

} // namespace

// "7:freezer:/slurm/uid_1000/job_7" or "0::/system.slice/slurmstepd.scope/job_7/step_0/slurm"
std::vector<std::string> exits_from_job(std::string_view membership, std::string_view mountinfo, Leave what) {
    const bool node_has_v1 = contains(membership, ":memory:");
    std::vector<std::string> files;
    while (!membership.empty()) {
        std::string_view path = take_until(membership, '\n');
        const bool is_v2 = take_until(path, ':') == "0";
        std::string_view controllers = take_until(path, ':');
        const Membership member = {is_v2 ? CgroupVersion::v2 : CgroupVersion::v1, std::string(path)};
        const auto step = locate_step(member);
        const bool is_jobs = is_v2 ? step.has_value() : contains(path, "/job_");
        // On v1 a step stays in slurmd's systemd unit, which a watcher that outlives the step would keep from stopping.
        const bool is_slurmds = node_has_v1 && (is_v2 || controllers == "name=systemd") && path != "/";
        if (what == Leave::all ? !is_jobs && !is_slurmds : !is_jobs || !(is_v2 || has_item(controllers, "memory")))
            continue;
        const auto mount = find_mount(mountinfo, member, take_until(controllers, ','));
        if (!mount) continue;
        const std::string outside = is_v2 && step ? step->job.substr(0, step->job.rfind('/')) + "/system" : mount->root;
        files.push_back(CgroupSource(member.version, *mount).path_of(outside, "cgroup.procs"));
    }
    return files;
}

std::optional<Failure> leave_job_cgroups(pid_t pid, Leave what) {
    const auto membership = read_file("/proc/" + std::to_string(pid) + "/cgroup");
    const auto mountinfo = read_file("/proc/self/mountinfo");
    if (!membership || !mountinfo) return (membership ? mountinfo : membership).failure();
    for (const std::string& file : exits_from_job(*membership, *mountinfo, what)) {
        if (auto failure = write_to_file(file, std::to_string(pid))) return failure;
    }
    return std::nullopt;
}

// A child that is born outside needs no move, and so no wait for all CPUs.
pid_t fork_outside_job(std::optional<Failure>& still_inside) {
    const auto exits = exits_from_job(read_file("/proc/self/cgroup").optional().value_or(""),
                                      read_file("/proc/self/mountinfo").optional().value_or(""), Leave::all);
    const pid_t child = exits.size() == 1 ? fork_into(exits[0].substr(0, exits[0].rfind('/'))) : -1;
    if (child >= 0) return child;
    still_inside = leave_job_cgroups(::getpid(), Leave::all);
    return ::fork();
}

// A move waits for all CPUs, which can take longer than slurmstepd does to ask for its next page.
std::optional<Failure> rescue_slurmstepd(pid_t pid) {
    const std::string score = "/proc/" + std::to_string(pid) + "/oom_score_adj";
    const auto own_score = read_file(score);
    if (own_score) write_to_file(score, "-1000");
    auto failure = leave_job_cgroups(pid, Leave::memory);
    if (own_score) write_to_file(score, *own_score);
    return failure;
}

} // namespace oomwhy
