// What the plugin and its watcher tell each other. Both are of one build: the watcher ends at once unless its
// argument is its own OOMWHY_BUILD_NAME.
#pragma once

#include "base/channel.h"
#include "base/step_identity.h"
#include "base/timing.h"
#include "settings/settings.h"

namespace oomwhy {

// What only slurmstepd knows of its step. The marks' file comes with it.
struct StepFacts {
    StepIdentity where;
    std::uint32_t node_index = 0, node_count = 1, task_count = 0, cpu_count = 0; // The last two are for this node.
    std::optional<std::uint64_t> job_mib, step_mib;
    Settings settings;
    std::map<std::string, std::string> variables; // Some of the job's: the user's text.
    std::map<std::string, std::string> cgroup_conf;
    unsigned slurm_version = 0, vsize_factor = 0;
    std::string script;   // slurmd's copy, in the batch step.
    std::string log_path; // slurmd's. Empty if it uses syslog.
    pid_t slurmstepd = 0;

    bool is_batch() const { return where.step == "batch"; }
    bool may_retry() const { return is_batch() && settings.allows_retry(); }
    auto fields() {
        return std::tie(where, node_index, node_count, task_count, cpu_count, job_mib, step_mib, settings, variables,
                        cgroup_conf, slurm_version, vsize_factor, script, log_path, slurmstepd);
    }
};

// The job's stderr comes with the first.
struct TaskStart {
    std::optional<std::uint32_t> slot; // Its index on this node. The extern step starts with no task.
    std::uint32_t rank = 0;
    pid_t pid = 0;
    Reading<std::string> membership; // /proc/PID/cgroup
    bool may_move_slurmstepd = false;  // What it forks then goes back into the job's cgroups.

    auto fields() { return std::tie(slot, rank, pid, membership, may_move_slurmstepd); }
};

// From the first task itself, just before it runs. Its mount table and its root directory come with it.
struct FirstTaskReady {
    bool is_restart = false; // It then waits for `script_may_start`.
};

struct TaskExit {
    std::uint32_t slot = 0;
    int wait_status = 0;
};

struct StepEnding {
    std::uint64_t largest_process_kib = 0;
};

using PluginMessage = std::variant<TaskStart, FirstTaskReady, TaskExit, StepEnding>;

enum class WatcherMessage {
    first_run, // One of these two answers the facts of a batch step that asked for retries.
    later_run, // Or that is not known.
    watching,  // It has the counters' baseline.
    script_may_start,
    reported, // It has told of a kill.
    busy,     // With the step's end.
    done,
};

// How long the plugin waits. A hook that blocks for a minute drains the node.
constexpr Time longest_start_wait{2000};
constexpr Time longest_silence{3000};
constexpr Time longest_end_wait{20'000};

} // namespace oomwhy
