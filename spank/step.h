// What the hooks hand to the watcher, and what it may ask of Slurm. No Slurm header is needed beyond this point.
#pragma once

#include "diagnosis/incident.h"
#include "settings/settings.h"

namespace oomwhy {

struct Step {
    StepIdentity where;
    Settings settings;
    std::uint32_t node_index = 0;
    std::uint32_t node_count = 1;
    std::uint32_t task_count = 0; // On this node.
    Allocation allocation;
    std::optional<Bytes> address_space; // The `ulimit -v` that Slurm gives the tasks.
};

struct TaskStart {
    std::optional<std::uint32_t> slot; // Its index on this node. The extern step starts with no task.
    std::uint32_t rank = 0;
    pid_t pid = 0;
    Reading<std::string> membership; // /proc/PID/cgroup
};

struct TaskExit {
    std::uint32_t slot = 0;
    int wait_status = 0;
};

// Safe to call from any thread.
class Slurm {
public:
    virtual ~Slurm() = default;

    // Goes to slurmd's log too.
    virtual void tell_user(const std::string& text) = 0;
    virtual void log(const std::string& text) = 0;
    virtual bool user_has_terminal() = 0;

    // RPCs. They can take minutes.
    virtual Reading<JobRecord> load_job() = 0;
    virtual std::optional<Failure> set_comment(const std::string& text) = 0;
};

} // namespace oomwhy
