// sample_bench PROCESSES AGE SECONDS [profile]: the watcher's loop on the processor itself, where there is no Slurm.
// Once it is AGE seconds old, it prints its nanoseconds of CPU and its wake-ups in the next SECONDS. With `profile` the
// step keeps one, and the CPU is also that of the child that does so. The step is a tree in the current directory. The
// files that a sample reads are links to those of this process's own cgroup, so the kernel does its real work, and no
// cgroup is changed.
#include "base/file.h"
#include "base/text.h"
#include "cgroup/memory.h"
#include "loop.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

using namespace oomwhy;
namespace fs = std::filesystem;

namespace {

constexpr Bytes limit = Bytes::gib(4096); // The real usage must never come near it.

[[noreturn]] void fail(const std::string& what) {
    std::cerr << "sample_bench: " << what << "\n";
    std::_Exit(1);
}

// Returns the task's /proc/PID/cgroup.
std::string make_step(const fs::path& root) {
    const auto member = membership_in(read_file("/proc/self/cgroup"));
    if (!member) fail(member.failure().text());
    const auto mount = mount_in(read_file("/proc/self/mountinfo"), *member);
    if (!mount) fail(mount.failure().text());
    const CgroupSource own(member->version, *mount);
    if (const auto stat = own.read(member->path, "memory.stat"); !stat) fail(stat.failure().text());

    const MemoryFileNames& files = memory_files(member->version);
    for (const char* cgroup : {"job_1", "job_1/step_0", "job_1/step_0/user"}) {
        fs::create_directories(root / cgroup);
        for (const std::string_view file :
             {std::string_view(files.usage), {"memory.stat"}, {"cgroup.procs"}, {"cgroup.events"}})
            fs::create_symlink(own.path_of(member->path, file), root / cgroup / file);
        std::ofstream(root / cgroup / files.limit) << limit.count() << "\n";
    }
    const bool is_v2 = member->version == CgroupVersion::v2;
    std::ofstream(root / "mountinfo") << "1 2 0:3 / " << root.string()
                                      << (is_v2 ? " rw - cgroup2 none rw\n" : " rw - cgroup none rw,memory\n");
    std::string membership = std::string(is_v2 ? "0::" : "1:memory:") + "/job_1/step_0/user\n";
    return membership;
}

// Each is large enough to be worth following.
std::string start_processes(int count) {
    std::string pids;
    const std::string memory(Bytes::mib(20).count(), 'x');
    for (int started = 0; started < count; ++started) {
        const pid_t pid = ::fork();
        if (pid < 0) fail("cannot fork");
        pids += std::to_string(pid) + '\n';
        if (pid > 0) continue;
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::pause();
        std::_Exit(memory.back());
    }
    return pids;
}

struct Cost {
    std::chrono::nanoseconds cpu;
    long wake_ups;
};

std::chrono::nanoseconds cpu_of_profiler() {
    for (const auto& thread : fs::directory_iterator("/proc/self/task")) {
        std::ifstream children(thread.path() / "children");
        for (std::string pid; children >> pid;) {
            if (read_file("/proc/" + pid + "/comm").optional() != "oomwhy-profile\n") continue;
            return std::chrono::nanoseconds(std::stoll(*read_file("/proc/" + pid + "/schedstat")));
        }
    }
    fail("no child keeps the profile");
}

Cost cost_so_far() {
    timespec cpu{};
    rusage usage{};
    ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    ::getrusage(RUSAGE_SELF, &usage);
    return {std::chrono::seconds(cpu.tv_sec) + std::chrono::nanoseconds(cpu.tv_nsec), usage.ru_nvcsw};
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 4 && argc != 5) fail("it takes PROCESSES AGE SECONDS [profile]");
    const bool keeps_profile = argc == 5;
    const fs::path root = fs::current_path();
    const std::string membership = make_step(root);
    const std::string pids = start_processes(std::stoi(argv[1]));
    // A profile reads every process of the job, which must be these and no others.
    for (const char* cgroup : {"job_1", "job_1/step_0", "job_1/step_0/user"}) {
        if (keeps_profile && fs::remove(root / cgroup / "cgroup.procs"))
            std::ofstream(root / cgroup / "cgroup.procs") << (ends_with(cgroup, "user") ? pids : "");
    }

    Step step;
    step.where = {"n1", 1, "0", {}, {}, ::getuid()};
    step.task_count = 1;
    step.clock_at_start = clock_now();
    step.allocation.release = {24, 11};
    step.allocation.job = step.allocation.step = limit;
    auto ends = Channel::make_pair();
    ends.first.send(PluginMessage(TaskStart{0, 0, ::getpid(), membership}));
    if (keeps_profile) ends.first.send(PluginMessage(FirstTaskReady{false, clock_now(), 0, 077, root}));
    std::thread([&] {
        Loop(step, std::move(ends.second), {}, {},
             {Failure{"/dev/kmsg", "not opened"}, {}, read_file(root / "mountinfo"), root / "run/n1"})
            .run();
    }).detach();
    std::this_thread::sleep_for(std::chrono::seconds(std::stoi(argv[2])));
    const auto child_before = keeps_profile ? cpu_of_profiler() : std::chrono::nanoseconds();
    const Cost before = cost_so_far();
    std::this_thread::sleep_for(std::chrono::seconds(std::stoi(argv[3])));
    const Cost after = cost_so_far();
    const auto of_child = keeps_profile ? cpu_of_profiler() - child_before : child_before;
    // One of the wake-ups is this thread's.
    std::cout << (after.cpu - before.cpu + of_child).count() << " " << after.wake_ups - before.wake_ups - 1
              << std::endl;
    std::_Exit(0);
}
