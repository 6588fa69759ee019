#pragma once

#include "decisions/incidents.h"
#include "kills/kill_reader.h"
#include "marks/channel.h"
#include "samples/history_sampler.h"

#include <poll.h>

namespace oomwhy {

// Listens to the kernel log and the cgroups' events, says when to look, and turns what a look finds into kills.
class KillListener {
public:
    enum Slot { log_slot, notification_slot, step_events_slot, job_events_slot, descriptor_count };
    static constexpr Time victim_check{10};

    KillListener(const CgroupReader& cgroups, TaskTable& tasks, Reading<Descriptor> kernel_log, MarkChannel marks,
                 bool is_in_pid_namespace);

    void task_started(const TaskStart& task);
    void task_exited(const TaskExit& exit, Time now);

    void add_descriptors(pollfd* polled) const;
    // Reads the cgroups' events, which is quick. True if a limit has been touched.
    bool wake(const pollfd* polled, bool has_slept, Time now);
    void read_kernel_log(Time now);
    Timer timer() const { return earliest({look_, second_look_, log_pause_, events_pause_}); }
    bool take_if_look_is_due(Time now);
    // For a moment: until the kernel has named it, or its memory has gone back to the node.
    bool should_wait_for_victim(Time now);
    std::vector<RawIncident> look(Time now, bool is_final, const Allocation& allocation, const HistorySampler& history);

    // On this node, in any step. It runs out a moment before it has a kill.
    bool job_ran_out() const { return last_notice_ || reader_.job_had_oom(); }
    bool job_had_oom() const { return reader_.job_had_oom(); }
    // Whether the kernel may have killed this task's own process.
    bool may_be_victim(std::uint32_t slot) const { return possible_victims_.count(slot) != 0; }

private:
    void take_sign(KillSign sign, Time now);
    void take_cgroup_events(Time now);
    void resume_log(Time now);

    const CgroupReader& cgroups_;
    TaskTable& tasks_;
    MarkChannel marks_;
    KillReader reader_;

    // A kill's report has some 100 lines, and one for each process. Reading a flooded log would cost 1% of a core.
    TokenBucket log_lines_{300, Time(40)};
    // The kills of a storm are looked at together.
    TokenBucket looks_{8, Time(500)};
    Timer look_, second_look_, log_pause_, events_pause_;
    std::optional<Time> last_notice_, waiting_since_;

    // On the marks' clock.
    std::uint64_t no_kill_until_;
    std::optional<KillTime> kill_time_; // Of the first kill that no look has taken yet.
    std::vector<pid_t> exited_since_look_;
    std::set<std::uint32_t> possible_victims_;
    std::optional<Time> last_unnamed_kill_;
};

} // namespace oomwhy
