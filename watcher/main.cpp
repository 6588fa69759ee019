// oomwhy-watch BUILD: follows one step from outside its job's cgroups. The plugin starts it, with a socket.
#include "base/text.h"
#include "calls/node_directory.h"
#include "cgroup/leave.h"
#include "children/site_logs.h"
#include "loop.h"
#include "node/proc.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace oomwhy {
namespace {

constexpr const char* has_left_job = "outside";

// Returns only in a watcher that is still charged to the job, and says why.
Failure start_again_outside_job() {
    std::optional<Failure> still_inside;
    // A child, since proctrack/linuxproc takes each descendant of slurmstepd for a process of the job.
    if (fork_outside_job(still_inside) != 0) std::_Exit(0);
    if (still_inside) return *still_inside;
    // The pages that it has are the job's. One that came back from swap could cost a full job its slurmstepd.
    const auto* path = reinterpret_cast<const char*>(::getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
    ::execl(path, "oomwhy-watch", OOMWHY_BUILD_NAME, has_left_job, nullptr);
    return Failure::of_errno(path, errno);
}

bool is_same_file(const char* one, const char* other) {
    struct stat first {};
    struct stat second {};
    return ::stat(one, &first) == 0 && ::stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

// The first namespace of each kind has the same number in every kernel.
bool is_in_later_namespace(const char* path, ino_t first) {
    struct stat own {};
    return ::stat(path, &own) == 0 && own.st_ino != first;
}

// There is no way out of a user namespace, so this takes a copy of the mounts, without those that are private.
void drop_private_directories() {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) return;
    for (const char* directory : {"/dev/shm", "/tmp", "/var/tmp"}) ::umount2(directory, MNT_DETACH | UMOUNT_NOFOLLOW);
}

// Slurm can start slurmstepd in the job's mount namespace, whose /tmp and /dev/shm last while any process is there.
void leave_job_mounts() {
    constexpr ino_t first_user_namespace = 0xeffffffd;
    if (is_in_later_namespace("/proc/self/ns/user", first_user_namespace)) return drop_private_directories();
    // Where the first process has another root, slurmd is in a container, and Slurm's library is only here.
    if (is_same_file("/proc/self/ns/mnt", "/proc/1/ns/mnt") || !is_same_file("/", "/proc/1/root")) return;
    if (const auto mounts = Descriptor::open("/proc/1/ns/mnt")) ::setns(mounts->number(), CLONE_NEWNS);
}

// The kernel's log then has other ids for the job's processes.
bool is_in_pid_namespace() {
    constexpr ino_t first_pid_namespace = 0xeffffffc;
    return is_in_later_namespace("/proc/self/ns/pid", first_pid_namespace);
}

// SECURITY.md lists those that stay. No program that it runs gets the others back.
void drop_unused_capabilities(bool proc_hides_processes) {
    const std::uint32_t kept = CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_KILL) | CAP_TO_MASK(CAP_SETGID) |
                               CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SYS_NICE) | CAP_TO_MASK(CAP_SYS_RESOURCE) |
                               (proc_hides_processes ? CAP_TO_MASK(CAP_SYS_PTRACE) : 0);
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    ::syscall(SYS_capget, &header, sets.data());
    sets = {{{sets[0].permitted & kept, sets[0].permitted & kept, 0}}};
    ::syscall(SYS_capset, &header, sets.data());
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

} // namespace
} // namespace oomwhy

int main(int count, char** words) {
    using namespace oomwhy;
    const bool is_outside = count == 3 && std::string_view(words[2]) == has_left_job;
    const std::string_view argument = count == 2 || is_outside ? words[1] : "";
    if (argument == "--version") return std::puts(OOMWHY_BUILD_NAME) < 0 ? 1 : 0;
    if (argument != OOMWHY_BUILD_NAME) {
        std::fputs("oomwhy-watch: only the plugin of oomwhy " OOMWHY_BUILD_NAME " runs this\n", stderr);
        return 2;
    }
    const auto still_charged = is_outside ? std::nullopt : std::optional(start_again_outside_job());
    if (::chdir("/") != 0) std::_Exit(0);
    close_all_descriptors_but({Channel::inherited_descriptor});
    leave_job_mounts();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_IGN);

    Channel plugin((Descriptor(Channel::inherited_descriptor)));
    std::vector<Descriptor> descriptors;
    const auto start = plugin.receive<StepStart>(Time(-1), &descriptors);
    if (!start) return 2;
    descriptors.resize(2);
    const Step step = describe_step(*start, read_node_size());
    // In a cgroup that fills, all that it did could cost the job a process.
    if (still_charged) {
        write_to_slurmd_log(step, "oomwhy: the watcher cannot leave the job's cgroups, and stands aside: " +
                                      still_charged->text());
        return 1;
    }
    try {
        auto caller = Descriptor::open(OOMWHY_CALLER_PATH, O_PATH);
        Sources sources = {open_kernel_log(), std::move(descriptors[1]), read_file("/proc/self/mountinfo"),
                           node_directory(step.where.node), is_in_pid_namespace()};
        drop_unused_capabilities(sources.mountinfo && contains(*sources.mountinfo, "hidepid="));
        Loop(step, std::move(plugin), Channel(std::move(descriptors[0])), std::move(caller), std::move(sources)).run();
    } catch (const std::exception& error) {
        write_to_slurmd_log(step,
                            std::string("oomwhy: the watcher failed, and the job goes on without it: ") + error.what());
        return 1;
    }
    return 0;
}
