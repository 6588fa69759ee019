// Joins the kernel log to the step's counters, and hands out each of the step's kills once.
#pragma once

#include "evidence/cgroup/counters.h"

#include <set>

namespace oomwhy {

// Opens /dev/kmsg at its end.
Reading<Descriptor> open_kernel_log();

class KillObserver {
public:
    using Clock = std::chrono::steady_clock;
    // In rising order. `nearby` is an OOM in this job or above it, with no sign of a victim in this step.
    enum class Sign { none, nearby, here };

    // Takes the baseline. With no `cgroups`, only the deaths of the tasks themselves can be seen.
    KillObserver(Reading<Descriptor> kernel_log, const CgroupSource* source, Reading<StepCgroups> cgroups);

    void add_task(pid_t pid) { task_pids_.insert(pid); }
    void remove_task(pid_t pid) { task_pids_.erase(pid); }

    // These two open nothing, and so are safe while the cgroup is full.
    Sign read_kernel_log();
    Sign read_alarms();
    // For poll(2); -1 where there is none.
    int kernel_log_descriptor() const { return kernel_log_ ? kernel_log_->number() : -1; }
    int notification_descriptor() const { return ooms_ ? ooms_->notification_descriptor() : -1; }
    std::array<int, 2> event_descriptors() const { return {step_events_.file.number(), job_events_.file.number()}; }

    // The newest victim that has not been taken yet, if it died for the node's or a NUMA node's shortage.
    std::optional<pid_t> victim_of_node() const;
    bool counter_has_risen(const std::string& task_cgroup) const { return kills_ && kills_->has_risen(task_cgroup); }
    // The kills since the last call. The final call need not leave a baseline for the next.
    std::vector<KillEvidence> take_kills(Clock::time_point now, bool is_final = false);
    // Why the last call could not tell whether anything was killed.
    const std::optional<Failure>& counter_failure() const { return counter_failure_; }

private:
    struct Events {
        HeldFile file;
        std::optional<std::uint64_t> ooms, kills;
        Sign refresh();
    };

    Sign sign_of(const KernelKill& kill) const;
    Reading<std::uint64_t> settled_rise();
    void add_ooms(KillEvidence& evidence, Clock::time_point now);

    Reading<Descriptor> kernel_log_;
    KernelLogParser parser_;
    const CgroupSource* source_;
    Reading<StepCgroups> cgroups_;
    std::set<pid_t> task_pids_;
    std::vector<KernelKill> records_;
    std::uint64_t kill_lines_ = 0;

    std::optional<KillCounter> kills_;
    std::uint64_t kills_taken_ = 0;
    std::optional<Failure> counter_failure_;
    std::optional<OomCounter> ooms_;
    OomCounts ooms_baseline_, ooms_last_;
    Clock::time_point ooms_last_changed_;
    Events step_events_, job_events_;
    bool other_step_had_kill_ = false; // Since the counters were last read.
};

} // namespace oomwhy
