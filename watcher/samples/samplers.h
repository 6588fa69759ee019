#pragma once

#include "node/job_notes.h"
#include "samples/history_sampler.h"
#include "samples/need_sampler.h"
#include "samples/progress.h"

namespace oomwhy {

struct SampleNews {
    std::optional<std::pair<Stall, StepMemory>> stall;
    std::optional<NearLimit> near_limit;
    // These two are true once.
    bool has_gone_idle = false;
    bool goes_on_without_task = false;
};

// All that is read by the clock while a step runs. With history=off and no warning, a healthy step has no timer.
class Samplers {
public:
    Samplers(const Step& step, const CgroupReader& cgroups, const TaskTable& tasks, const JobNotes& notes, Time now);

    void limit_was_touched(Time now);
    // That is why the limit was touched. A stall will touch it again.
    void kill_was_found() { stall_timer_.clear(); }
    Timer timer() const { return earliest({history_timer_, stall_timer_, warning_timer_, idle_timer_}); }
    // Idleness is only looked for after a kill.
    SampleNews take_due_samples(Time now, bool follows_kill);

    const HistorySampler& history() const { return history_; }
    // Of this step, for a record of its peak.
    const LargestProcess& largest_process() const { return largest_process_; }
    bool is_idle() const { return idleness_.is_idle(); }
    bool peak_awaits_statistics() const;
    StepUsage usage(Bytes largest_process);
    // On this node, while this step ran.
    std::optional<Peak> job_peak(Bytes largest_process);

private:
    void sample_history(Time now);
    std::optional<std::pair<Stall, StepMemory>> sample_for_stall(Time now);
    std::optional<NearLimit> sample_for_warning(Time now);
    bool may_warn_of_job(bool has_passed_level, Bytes job_need, Time now);
    void sample_progress(Time now, SampleNews& news);

    const Step& step_;
    const CgroupReader& cgroups_;
    const TaskTable& tasks_;
    const JobNotes& notes_;
    // The batch step's own need is the whole job's on this node, whose request is what its owner can change.
    std::optional<NeedSampler> own_need_, job_need_;
    HistorySampler history_;
    LargestProcess largest_process_;
    StallDetector stalls_;
    Idleness idleness_;
    Timer history_timer_, stall_timer_, warning_timer_, idle_timer_;
    int samples_without_task_ = 0;
    bool has_found_stall_ = false, has_been_below_warning_ = false, has_been_idle_ = false;
};

} // namespace oomwhy
