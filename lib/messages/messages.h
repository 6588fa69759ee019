// What the plugin and its watcher tell each other. Both are of one build: the watcher ends at once unless its
// argument is its own OOMWHY_BUILD_NAME.
#pragma once

#include "base/bytes.h"
#include "base/reading.h"
#include "base/step_identity.h"
#include "base/timing.h"
#include "settings/settings.h"

#include <sys/types.h>

#include <ctime>
#include <map>
#include <variant>

namespace oomwhy {

// How long the plugin waits. A hook that blocks for UnkillableStepTimeout drains the node.
constexpr Time longest_start_wait{2000};
constexpr Time longest_run_wait{15'000}; // To hear which run this is, in a job that asked for retries.
constexpr Time longest_end_wait{4500};
constexpr Time longest_retry_wait{45'000};

// What only slurmstepd knows of its step. The socket that will hold the job's stderr comes with it, and the marks'
// file.
struct StepStart {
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
    gid_t gid = 0;
    std::vector<gid_t> groups;
    std::time_t start_time = 0;
    Time clock_at_start{}; // All of the watcher's times are counted from this.
    Time retry_wait = longest_retry_wait;
    std::optional<std::uint32_t> job_with_retries; // The batch job that started this step, if it asked for retries.
    std::string size_plan;                         // The user's text. Empty for most jobs.

    bool is_batch() const { return where.step == "batch"; }
    bool may_retry() const { return is_batch() && settings.allows_retry(); }
    // How long the plugin waits after the last task's exit. A job whose request oomwhy has lowered is retried after
    // any kill.
    Time end_wait(bool has_failed_task) const {
        return may_retry() && (has_failed_task || !size_plan.empty()) ? retry_wait : longest_end_wait;
    }
    auto fields() {
        return std::tie(where, node_index, node_count, task_count, cpu_count, job_mib, step_mib, settings, variables,
                        cgroup_conf, slurm_version, vsize_factor, script, log_path, slurmstepd, gid, groups, start_time,
                        clock_at_start, retry_wait, job_with_retries, size_plan);
    }
};

// Variables that the plugin sets at submission, where the job names several.
constexpr const char* partitions_variable = "SLURM_OOMWHY_PARTITIONS";
constexpr const char* qos_variable = "SLURM_OOMWHY_QOS";

struct JobStderr {
    std::string path; // Empty unless it is a file.
    bool is_terminal = false;

    auto fields() { return std::tie(path, is_terminal); }
};

struct TaskStart {
    std::optional<std::uint32_t> slot; // Its index on this node. The extern step starts with no task.
    std::uint32_t rank = 0;
    pid_t pid = 0;
    Reading<std::string> membership; // /proc/PID/cgroup
    // These two are only in the first.
    bool may_move_slurmstepd = false; // What it forks then goes back into the job's cgroups.
    JobStderr job_stderr = {};

    auto fields() { return std::tie(slot, rank, pid, membership, may_move_slurmstepd, job_stderr); }
};

// From the first task itself, just before it runs. Its mount table and its root directory come with it.
struct FirstTaskReady {
    bool is_restart = false; // It then waits for `script_may_start`.
    Time clock{};
    std::uint32_t run = 0; // The user's word.
    mode_t umask = 077;
    std::string profile_directory = {}; // Absolute, if the step has asked for a profile.

    auto fields() { return std::tie(is_restart, clock, run, umask, profile_directory); }
};

struct TaskExit {
    std::uint32_t slot = 0;
    int wait_status = 0;
};

struct LastTaskExit {
    std::uint64_t largest_process_kib = 0;
    Time clock{};
};

// What the plugin has found in the counters and told by itself. A watcher that is late may find the cgroups gone.
struct CountedKills {
    enum class Limit { unknown, of_step, of_job };

    std::uint64_t count = 0;
    Limit reached = Limit::unknown;
    bool is_certain = false;
    Reading<Bytes> step_limit, job_limit;

    auto fields() { return std::tie(count, reached, is_certain, step_limit, job_limit); }
};

using PluginMessage = std::variant<TaskStart, FirstTaskReady, TaskExit, LastTaskExit, CountedKills>;

enum class WatcherMessage {
    first_run,    // One of these two answers the start of a batch step that asked for retries.
    later_run,    // Or that is not known.
    has_baseline, // Of the counters.
    script_may_start,
    reported, // From the process that writes a kill's report, as it does so.
    done,
};

} // namespace oomwhy
