#include "commands/watch/watched_run.h"

#include "base/format.h"
#include "commands/watch/room.h"
#include "slurm/filters.h"

#include <algorithm>

namespace oomwhy {
namespace {

bool is_callers(const Job& job) {
    return printable(job.user) == own_user_name();
}

// A job can run hundreds at once.
void keep_fullest_steps(std::vector<WatchedUse>& uses) {
    constexpr std::ptrdiff_t most_steps = 3;
    const auto steps =
        std::stable_partition(uses.begin(), uses.end(), [](const WatchedUse& one) { return one.use.step.empty(); });
    if (uses.end() - steps <= most_steps) return;
    std::stable_sort(steps, uses.end(), [](const auto& a, const auto& b) { return fullness(a.use) > fullness(b.use); });
    uses.erase(steps + most_steps, uses.end());
}

} // namespace

WatchedRun::WatchedRun(Job job, StepChoice choice)
    : job_(std::move(job)), choice_(choice), config_(SlurmConfig::load()), limits_(read_run_limits(job_, config_)),
      step_allocations_(job_.raw_id) {}

std::chrono::milliseconds WatchedRun::age() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
}

std::string WatchedRun::objection_to_step(std::vector<RunningStep> steps) const {
    const auto release = config_.release();
    if (choice_ == StepChoice::never) return "--step is never";
    if (!is_callers(job_)) return "it is another user's";
    if (contains(job_.id, "+")) return "it is heterogeneous";
    if (!release || !release->lets_steps_overlap()) return "before Slurm 22.05, that would hold up the job's own steps";
    if (!job_.last.allocated("node")) return "accounting does not have its nodes yet";
    if (choice_ == StepChoice::always) return {};
    if (!max_rss_counts_everything(config_) || limits_.has_unmeasured_nodes || !limits_.shares.least || steps.empty()) {
        return "Slurm cannot show that there is room for one (see --step)";
    }
    for (RunningStep& step : steps) step.tasks = most_tasks_on_node(step, job_.raw_id);
    const bool has_room = has_room_to_start(most_held_on_node(steps, job_.last.steps), *limits_.shares.least);
    return has_room ? "" : "it may be too full for one (see --step)";
}

std::vector<RunningStep> WatchedRun::read_steps() {
    std::vector<RunningStep> steps = read_running_steps(job_.raw_id);
    step_allocations_.fill_in(steps);
    return steps;
}

std::vector<MemoryUse> WatchedRun::read_uses() {
    if (!step_) {
        const std::vector<RunningStep> steps = read_steps();
        // A job that has only just started has nothing to judge by.
        if (!why_no_step_.empty() || (steps.empty() && choice_ != StepChoice::always)) return uses_of(steps, limits_);
        if (const std::string objection = objection_to_step(steps); !objection.empty()) {
            why_no_step_ = "No step was started in the job: " + objection;
            return uses_of(steps, limits_);
        }
        step_.emplace(job_.raw_id, *job_.last.allocated("node"));
    }
    const auto uses = step_->ask();
    if (uses) return *uses;
    step_.reset();
    why_no_step_ = "The step that watched has ended: " + uses.failure().reason;
    series_.clear(); // sstat counts other things, so its figures do not continue these.
    start_ = std::chrono::steady_clock::now();
    return uses_of(read_steps(), limits_);
}

void WatchedRun::look(View& view) {
    constexpr std::size_t drawing_width = 20;
    const std::vector<MemoryUse> uses = read_uses();
    const SstatFigure figure = sstat_figure(config_);
    if (!step_) view.figure = figure;
    view.why_no_step = why_no_step_;
    if (uses.empty()) view.problem = no_use_phrase(figure, limits_);
    std::map<std::string, SampleSeries> continued;
    for (const MemoryUse& use : uses) {
        // The largest task's peak is one series, on whichever node it is.
        const std::string name = use.of == MemoryUse::Of::largest_task ? "" : use.nodes + ' ' + use.step;
        SampleSeries& series = continued[name] = std::move(series_[name]);
        series.add(age(), use.used);
        view.uses.push_back({use, series.growth(), series.drawing(drawing_width), series.duration()});
    }
    series_ = std::move(continued);
    keep_fullest_steps(view.uses);
}

} // namespace oomwhy
