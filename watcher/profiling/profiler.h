// oomwhy-profile: the watcher's child that samples a step for its profile, and writes that. It runs as the job's owner.
#pragma once

#include "base/channel.h"
#include "policy/history.h"
#include "profiling/profile_file.h"
#include "profiling/use_sampler.h"

namespace oomwhy {

// What the watcher tells it of a kill. Times are on the node's clock.
struct KillNews {
    ProfileKill kill;
    std::optional<std::string> mark;
    std::optional<Bytes> job_used; // If it was at the job's limit.
    Bytes shared;
    std::optional<Bytes> victim_held;

    auto fields() { return std::tie(kill, mark, job_used, shared, victim_held); }
};
// Nothing once the step's last task has exited.
using ProfilerMessage = std::optional<KillNews>;

struct ProfilerStart {
    const Step& step;
    const CgroupReader& cgroups;
    const History& history; // For a profile that begins after its step.
    ProfileFile file;
    int request, marks;
    PeakFile peak;
};

// Until the step ends. It sends the watcher its first Failure.
void run_profiler(const ProfilerStart& start, Channel watcher);

} // namespace oomwhy
