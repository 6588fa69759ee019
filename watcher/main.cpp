// oomwhy-watch BUILD: follows one step from outside its job's cgroups. The plugin starts it, with a socket.
#include "base/text.h"
#include "calls/node_directory.h"
#include "cgroup/leave.h"
#include "children/site_logs.h"
#include "isolation.h"
#include "loop.h"
#include "node/proc.h"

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
    std::optional<Failure> still_charged;
    // A child, since proctrack/linuxproc takes each descendant of slurmstepd for a process of the job.
    if (fork_outside_job(still_charged) != 0 || ::chdir("/") != 0) std::_Exit(0);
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
