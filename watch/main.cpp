// oomwhy-watch BUILD: follows one step from outside its job's cgroups. The plugin starts it, with a socket.
#include "cgroup/leave.h"
#include "loop.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

int main(int count, char** words) {
    using namespace oomwhy;
    const std::string_view argument = count == 2 ? words[1] : "";
    if (argument == "--version") return std::puts(OOMWHY_BUILD_NAME) < 0 ? 1 : 0;
    if (argument != OOMWHY_BUILD_NAME) {
        std::fputs("oomwhy-watch: only the plugin of oomwhy " OOMWHY_BUILD_NAME " runs this\n", stderr);
        return 2;
    }
    const auto still_charged = leave_job_cgroups(::getpid(), Leave::all);
    close_all_descriptors_but({Channel::inherited_descriptor});
    // proctrack/linuxproc takes each descendant of slurmstepd for a process of the job.
    if (::chdir("/") != 0 || ::fork() != 0) std::_Exit(0);
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_IGN);

    Channel plugin((Descriptor(Channel::inherited_descriptor)));
    std::vector<Descriptor> marks;
    const auto facts = plugin.receive<StepFacts>(Time(-1), &marks);
    if (!facts) return 2;
    const Step step = describe_step(*facts, std::time(nullptr), read_node_size());
    // In a cgroup that fills, all that it did could cost the job a process.
    if (still_charged) {
        write_to_slurmd_log(step, "oomwhy: the watcher cannot leave the job's cgroups, and stands aside: " +
                                      still_charged->text());
        return 1;
    }
    try {
        // By its descriptor, so that it is of this release even after an upgrade.
        const auto caller = Descriptor::open(OOMWHY_CALLER_PATH, O_PATH);
        Loop(step, std::move(plugin), [&] { return start_caller(step, caller); },
             {open_kernel_log(), marks.empty() ? Descriptor() : std::move(marks.front()),
              read_file("/proc/self/mountinfo")})
            .run();
    } catch (const std::exception& error) {
        write_to_slurmd_log(step,
                            std::string("oomwhy: the watcher failed, and the job goes on without it: ") + error.what());
        return 1;
    }
    return 0;
}
