#include "fork_guard.h"

#include "base/file.h"
#include "base/text.h"
#include "cgroup/memory.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace oomwhy {
namespace {

struct Home {
    std::string job_line;   // How /proc/PID/cgroup begins for any memory cgroup of the job.
    std::string procs_file; // Of slurmstepd's own.
    std::string oom_score;
};

// Never freed: Slurm can fork at any time.
const Home* home = nullptr;

// What follows runs in the child of a process with threads, and so makes system calls and nothing else.
bool file_contains(const char* path, std::string_view text) {
    HeldFile::Buffer buffer;
    const Descriptor file(::open(path, O_RDONLY | O_CLOEXEC));
    const ssize_t size = ::read(file.number(), buffer.data(), buffer.size());
    return size > 0 && contains({buffer.data(), static_cast<std::size_t>(size)}, text);
}

bool write_as_root(const char* path, std::string_view text) {
    const uid_t user = ::geteuid();
    ::syscall(SYS_setresuid, -1, 0, -1);
    const Descriptor file(::open(path, O_WRONLY | O_CLOEXEC));
    const bool is_written = file && ::write(file.number(), text.data(), text.size()) >= 0;
    const int error = errno;
    if (::syscall(SYS_setresuid, -1, user, -1) != 0) ::_exit(1);
    errno = error;
    return is_written;
}

void return_to_job() {
    const int error = errno;
    // Slurm removes the cgroup at the step's end, and from then on its children are outside it anyway.
    if (!file_contains("/proc/self/cgroup", home->job_line) && !write_as_root(home->procs_file.c_str(), "0") &&
        errno != ENOENT && errno != ENODEV) {
        ::_exit(1);
    }
    constexpr std::string_view shield = "-1000";
    if (!starts_with(home->oom_score, shield) && file_contains("/proc/self/oom_score_adj", shield) &&
        !write_as_root("/proc/self/oom_score_adj", home->oom_score)) {
        ::_exit(1);
    }
    errno = error;
}

} // namespace

bool keep_children_in_job(pid_t slurmstepd, const Reading<std::string>& mountinfo) {
    const std::string process = "/proc/" + std::to_string(slurmstepd);
    const auto membership = read_file(process + "/cgroup");
    const auto step = find_step(membership, mountinfo);
    const auto score = read_file(process + "/oom_score_adj");
    if (!step || !score) return false;
    const CgroupVersion version = step->cgroups.version;
    const std::string job_line = (version == CgroupVersion::v1 ? ":memory:" : "0::") + step->cgroups.job + '/';
    if (!contains(*membership, job_line)) return false;
    home = new Home{
        job_line, CgroupSource(version, step->mount).path_of(membership_in(membership)->path, "cgroup.procs"), *score};
    return ::pthread_atfork(nullptr, nullptr, return_to_job) == 0;
}

} // namespace oomwhy
