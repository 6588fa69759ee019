#pragma once

#include "retry/retrier.h"
#include "sampling/kill_watch.h"
#include "sampling/samplers.h"

namespace oomwhy {

// Sleeps until the plugin, the kernel or a timer has something, and hands it to the part that needs it. Only `run`
// makes calls, and while one waits for its answer all else goes on.
class Loop {
public:
    struct Sources {
        Reading<Descriptor> kernel_log;
        Descriptor marks;
        Reading<std::string> mountinfo; // Read beforehand, since the tasks wait for the baseline.
    };

    Loop(const Step& step, Channel plugin, Controller::Start start_caller, Sources sources);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    // Until the step has ended, and what is left for the controller is done.
    void run();

private:
    // From the first task's start to the step's end.
    struct Watch {
        Watch(const Step& step, const TaskStart& first, Sources sources, Time now);

        WatchedCgroups cgroups;
        TaskTable tasks;
        KillWatch kills;
        Samplers samplers;
        std::vector<Descriptor> task_mounts; // The first task's mount table and root.
        std::optional<FullTmpfs> full_tmpfs;
        bool may_move_slurmstepd;
    };

    enum class Stage { running, last_look, reporting, closing, after_step };

    Time now() const { return step_.age(); }
    // Does what is due and needs no call. False once the watcher's time is up.
    bool advance();
    // True if `descriptor` is ready.
    bool sleep_and_wake(int descriptor, Timer until);
    bool wait(int descriptor, Timer until);
    void take(const TaskStart& task, std::vector<Descriptor> descriptors);
    void take(const FirstTaskReady& ready, std::vector<Descriptor> descriptors);
    void take(const TaskExit& exit, const std::vector<Descriptor>& descriptors);
    void take(const StepEnding& ending, const std::vector<Descriptor>& descriptors);
    void move_slurmstepd();
    void look(bool is_final);
    void sample();
    void deliver(const Finding& finding, const StepMemory& memory);
    void tell_retrier();
    void advance_end();
    void close();

    const Step& step_;
    Channel plugin_;
    Controller controller_;
    Sources sources_;
    Output output_{step_};
    Findings findings_{step_};
    Reporter reporter_{step_, output_, findings_};
    Conversation conversation_{step_, controller_, output_, findings_, reporter_};
    Retrier retrier_{step_, controller_, output_, conversation_};
    std::optional<Watch> watch_;

    Stage stage_ = Stage::running;
    bool script_waits_ = false; // In a later run, for the earlier one's record to go.
    Time ended_at_{};
    Bytes largest_process_;
    Timer heartbeat_, stage_check_;
};

} // namespace oomwhy
