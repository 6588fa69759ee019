// Joins the kernel log to the step's counters, and hands out each of the step's kills once.
#pragma once

#include "base/timing.h"
#include "kills/counters.h"
#include "kills/kernel_log_parser.h"

#include <set>

namespace oomwhy {

// Opens /dev/kmsg at its end.
Reading<Descriptor> open_kernel_log();

// In rising order. `nearby` may be a kill in this step, but nothing has shown that.
enum class KillSign { none, nearby, here };

class KillReader {
public:
    // Takes the baseline. With no `cgroups`, only the deaths of the tasks themselves can be seen.
    // An OOM event is counted before its kill, so it stays in the evidence for `oom_lifetime`.
    KillReader(Reading<Descriptor> kernel_log, const CgroupSource* source, Reading<StepCgroups> cgroups,
               Time oom_lifetime);

    // In a PID namespace, where the kernel's ids are not ours. A logged kill then has the id 0.
    void disregard_logged_pids() { knows_logged_pids_ = false; }
    void add_task(pid_t pid) { task_pids_.insert(pid); }
    void remove_task(pid_t pid) { task_pids_.erase(pid); }

    KillSign read_kernel_log(std::size_t most_lines = most_lines_of_a_report);
    void skip_kernel_log();
    KillSign read_cgroup_events();
    std::uint64_t lines_read() const { return lines_read_; }
    // For poll(2); -1 where there is none.
    int kernel_log_descriptor() const { return kernel_log_ ? kernel_log_->number() : -1; }
    int notification_descriptor() const { return ooms_ ? ooms_->notification_descriptor() : -1; }
    std::array<int, 2> event_descriptors() const { return {step_events_.file.number(), job_events_.file.number()}; }

    // Whether the kernel has still to name a victim, to count what filled the cgroup, or to take back the memory of one
    // that died for a shortage outside the job.
    bool kill_is_under_way() const;
    // Whether the counters have kills that were not yet taken: one task's in constant time, or all of the step's.
    // Nothing if there are none to read.
    std::optional<bool> counter_has_risen(const std::optional<std::string>& task_cgroup = {});
    // The kills since the last call. The final call need not leave a baseline for the next.
    std::vector<KillEvidence> take_kills(Time now, bool is_final = false);
    // Whether anything has shown an OOM in the job on this node.
    bool job_had_oom() const { return job_had_oom_; }

private:
    static constexpr std::size_t most_lines_of_a_report = 20'000; // It has one for each process.

    struct Events {
        HeldFile file;
        std::optional<std::uint64_t> ooms, kills;
        KillSign refresh();
    };

    KillSign take_logged_kill(KernelKill kill);
    Reading<std::uint64_t> take_rise(bool is_final);
    void add_ooms(KillEvidence& evidence, Time now);

    Reading<Descriptor> kernel_log_;
    KernelLogParser parser_;
    const CgroupSource* source_;
    Reading<StepCgroups> cgroups_;
    Time oom_lifetime_;
    bool knows_logged_pids_ = true;
    std::set<pid_t> task_pids_;
    std::vector<KernelKill> logged_;
    std::uint64_t lines_read_ = 0;
    std::uint64_t kill_lines_ = 0;

    std::optional<KillCounter> kills_;
    std::uint64_t kills_taken_ = 0;
    std::optional<OomCounter> ooms_;
    OomCounts ooms_baseline_, ooms_last_;
    Time ooms_last_changed_{};
    Events step_events_, job_events_;
    // These two are since the counters were last read.
    bool other_step_had_kill_ = false;
    bool was_notified_ = false;

    bool job_had_oom_ = false;
};

} // namespace oomwhy
