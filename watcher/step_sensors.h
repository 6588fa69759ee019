#pragma once

#include "children/child.h"
#include "decisions/decider.h"
#include "kills/kill_listener.h"
#include "profiling/profile_link.h"
#include "profiling/script_names.h"
#include "samples/samplers.h"

namespace oomwhy {

// What the watcher reads of the node, and has opened before the tasks start.
struct Sources {
    Reading<Descriptor> kernel_log;
    Descriptor marks;
    Reading<std::string> mountinfo;
    std::string node_directory;
    bool is_in_pid_namespace = false;
};

// Reads a step's cgroups and processes from its first task's start to its end, and tells the Decider what it finds.
class StepSensors {
public:
    static constexpr std::size_t descriptor_count = KillListener::descriptor_count + 3;

    StepSensors(const Step& step, const TaskStart& first, Sources sources, Decider& decider, Effects& effects,
                Time now);
    StepSensors(const StepSensors&) = delete;
    StepSensors& operator=(const StepSensors&) = delete;

    void task_started(const TaskStart& task, Time now);
    // With its mount table and its root.
    void first_task_is_ready(const FirstTaskReady& ready, std::vector<Descriptor> mounts);
    void task_exited(const TaskExit& exit, Time now);
    void slurmstepd_ended() { may_move_slurmstepd_ = false; }

    void add_descriptors(pollfd* polled) const;
    // Before anything slow: slurmstepd's next page can make the kernel kill again, or hang the step.
    void wake(const pollfd* polled, bool has_slept, Time now);
    void read_ready(const pollfd* polled, Time now);
    Timer timer() const { return earliest({kills_.timer(), samplers_.timer()}); }
    void advance(Time now);

    // Nothing for a moment, while the kernel or a child has more to tell.
    std::optional<StepEnd> take_last_look(const LastTaskExit& last_exit, Time now);

    const CgroupReader& cgroups() const { return cgroups_; }
    // It goes on for a moment after the last look.
    ProfileLink& profile() { return profile_; }
    bool awaits_profile() const { return profile_.timer().is_set(); }
    void note_record(const Record& record) { check(notes_.add_record(record)); }

private:
    void look(bool is_final, Time now);
    std::string largest_process_to_record();
    void warn(const NearLimit& level);
    void move_slurmstepd();
    std::optional<Peak> peak_to_record(Bytes largest_process, bool has_failed);
    void check(const JobNotes::Outcome& failure);

    const Step& step_;
    Decider& decider_;
    Effects& effects_;
    CgroupReader cgroups_;
    JobNotes notes_;
    TaskTable tasks_;
    ProfileLink profile_; // Before the marks' file is moved.
    ScriptNames scripts_{step_};
    KillListener kills_;
    Samplers samplers_;
    bool may_move_slurmstepd_, user_has_terminal_;

    std::vector<Descriptor> task_mounts_;
    Child tmpfs_search_, signaller_;
    std::optional<FullTmpfs> full_tmpfs_;
    std::optional<NearLimit> warning_; // While its signal is being sent.
};

} // namespace oomwhy
