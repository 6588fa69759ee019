// Follows one run of a job: through its profile, and through sstat while it has none.
#pragma once

#include "following/view.h"

namespace oomwhy {

enum class StepChoice { where_safe, always, never };
constexpr Names<StepChoice, 3> step_choices = {{"auto", "always", "never"}};

class WatchedRun {
public:
    WatchedRun(Job job, std::uint32_t run, bool is_callers, StepChoice choice);

    // Fills in the view's figures. Throws if one of Slurm's commands fails.
    void look(View& view);

private:
    // False if no profile of this run is being written.
    bool look_at_profile(View& view);
    bool start_profile(View& view);
    std::vector<RunningStep> read_steps();
    // Empty if a step may start.
    std::string objection_to_step(const std::vector<RunningStep>& steps, const std::vector<MemoryUse>& uses) const;

    Job job_;
    std::uint32_t run_;
    bool is_callers_;
    StepChoice choice_;
    std::vector<std::string> places_;
    std::string
        why_no_profile_; // Set once a step has asked: each further one would be another in the job's accounting.

    // For sstat's figures.
    std::optional<RunLimits> limits_;
    SstatFigure figure_ = SstatFigure::unknown;
    std::map<std::string, std::vector<ProfileSample>> series_;
};

} // namespace oomwhy
