#include "isolation.h"

#include "base/file.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace oomwhy {
namespace {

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

} // namespace

void leave_job_mounts() {
    constexpr ino_t first_user_namespace = 0xeffffffd;
    if (is_in_later_namespace("/proc/self/ns/user", first_user_namespace)) return drop_private_directories();
    // Where the first process has another root, slurmd is in a container, and Slurm's library is only here.
    if (is_same_file("/proc/self/ns/mnt", "/proc/1/ns/mnt") || !is_same_file("/", "/proc/1/root")) return;
    if (const auto mounts = Descriptor::open("/proc/1/ns/mnt")) ::setns(mounts->number(), CLONE_NEWNS);
}

bool is_in_pid_namespace() {
    constexpr ino_t first_pid_namespace = 0xeffffffc;
    return is_in_later_namespace("/proc/self/ns/pid", first_pid_namespace);
}

void drop_unused_capabilities(bool proc_hides_processes) {
    const std::uint32_t kept = CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_KILL) | CAP_TO_MASK(CAP_SETGID) |
                               CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SYS_RESOURCE) |
                               (proc_hides_processes ? CAP_TO_MASK(CAP_SYS_PTRACE) : 0);
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    ::syscall(SYS_capget, &header, sets.data());
    sets = {{{sets[0].permitted & kept, sets[0].permitted & kept, 0}}};
    ::syscall(SYS_capset, &header, sets.data());
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

} // namespace oomwhy
