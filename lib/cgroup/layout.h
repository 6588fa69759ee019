// Where a process, its step and its job are in the memory controller's tree.
#pragma once

#include "base/reading.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomwhy {

enum class CgroupVersion { v1, v2 };

struct Membership {
    CgroupVersion version;
    std::string path;
};

// /proc/PID/cgroup: "4:memory:/slurm/uid_1000/job_7/step_0" or "0::/system.slice/slurmstepd.scope/job_7/step_0/slurm"
std::optional<Membership> parse_membership(std::string_view text);

struct CgroupMount {
    std::string directory;
    std::string root = "/";    // The cgroup that `directory` shows.
    bool local_events = false; // memory.events then leaves out the cgroups below.
};

struct MountLine {
    std::string_view root, directory, type, options;
};

// /proc/PID/mountinfo: "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate"
MountLine parse_mount_line(std::string_view line);
// Finds a mount that shows the member's cgroup. On v1 each controller has its own.
std::optional<CgroupMount> find_mount(std::string_view mountinfo, const Membership& member,
                                      std::string_view controller = "memory");

// The same two, of a file that may have been unreadable.
Reading<Membership> membership_in(const Reading<std::string>& text);
Reading<CgroupMount> mount_in(const Reading<std::string>& mountinfo, const Membership& member);

struct StepCgroups {
    CgroupVersion version = CgroupVersion::v2;
    std::string job;
    std::string step;  // All of the step, slurmstepd included.
    std::string tasks; // Carries the step's limit.
};

// Paths are never built from ids: their form differs between releases.
std::optional<StepCgroups> locate_step(const Membership& member);

struct MountedStep {
    StepCgroups cgroups;
    CgroupMount mount;
};
// From a process's /proc/PID/cgroup. The error is ENOTSUP where it is in no memory cgroup of a step.
Reading<MountedStep> find_step(const Reading<std::string>& membership, const Reading<std::string>& mountinfo);

// Whether `path` is `ancestor` or below it, by whole components.
bool is_within(std::string_view path, std::string_view ancestor);
// The cgroups above `path`, nearest first, the root last.
std::vector<std::string> ancestors_of(std::string_view path);

} // namespace oomwhy
