// Follows one run of a job, through a step in it where that is safe, and through sstat otherwise.
#pragma once

#include "following/probe_step.h"
#include "following/view.h"

namespace oomwhy {

enum class StepChoice { where_safe, always, never };
constexpr Names<StepChoice, 3> step_choices = {{"auto", "always", "never"}};

class WatchedRun {
public:
    // Throws if scontrol fails.
    WatchedRun(Job job, bool is_callers, StepChoice choice);

    // Fills in the view's figures. Throws if sstat fails.
    void look(View& view);
    // How long the figures have come from their present source.
    std::chrono::milliseconds age() const;

private:
    std::vector<RunningStep> read_steps();
    std::vector<MemoryUse> read_uses();
    // Empty if a step may start.
    std::string objection_to_step(std::vector<RunningStep> steps) const;

    Job job_;
    bool is_callers_;
    StepChoice choice_;
    SlurmConfig config_;
    RunLimits limits_;
    std::optional<ProbeStep> step_;
    std::string why_no_step_; // Once it is set, no step is started: each would be another in the job's accounting.
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::map<std::string, History> series_;
};

} // namespace oomwhy
