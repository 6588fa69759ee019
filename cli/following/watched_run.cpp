#include "following/watched_run.h"

#include "base/format.h"
#include "following/room.h"
#include "jobs/gather.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A job can run hundreds at once.
void keep_fullest_steps(std::vector<WatchedUse>& uses) {
    constexpr std::ptrdiff_t most_steps = 3;
    const auto steps =
        std::stable_partition(uses.begin(), uses.end(), [](const WatchedUse& one) { return one.use.step.empty(); });
    if (uses.end() - steps <= most_steps) return;
    std::stable_sort(steps, uses.end(),
                     [](const auto& a, const auto& b) { return a.use.fullness() > b.use.fullness(); });
    uses.erase(steps + most_steps, uses.end());
}

} // namespace

WatchedRun::WatchedRun(Job job, bool is_callers, StepChoice choice)
    : job_(std::move(job)), is_callers_(is_callers), choice_(choice), config_(SlurmConfig::load()),
      limits_(read_run_limits(job_, config_)) {}

std::chrono::milliseconds WatchedRun::age() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
}

std::string WatchedRun::objection_to_step(std::vector<RunningStep> steps) const {
    const auto release = config_.release();
    if (choice_ == StepChoice::never) return "--step is never";
    if (!is_callers_) return "it is another user's";
    if (job_.id.part) return "it is heterogeneous";
    if (!release || !release->lets_steps_overlap()) return "before Slurm 22.05, that would hold up the job's own steps";
    if (choice_ == StepChoice::always) return {};
    if (!measurement_of(config_).counts_everything || limits_.has_unmeasured_nodes || !limits_.shares.least ||
        steps.empty()) {
        return "Slurm cannot show that there is room for one (see --step)";
    }
    for (RunningStep& step : steps) step.tasks = most_tasks_on_node(step, job_.raw_id);
    const bool has_room = has_room_to_start(most_held_on_node(steps, job_.last().steps), *limits_.shares.least);
    return has_room ? "" : "it may be too full for one (see --step)";
}

std::vector<RunningStep> WatchedRun::read_steps() {
    std::vector<RunningStep> steps = read_steps_of(job_);
    const auto is_accounted = [&known = job_.last().steps](const RunningStep& step) {
        return std::any_of(known.begin(), known.end(), [&](const StepRow& row) { return row.name == step.name; });
    };
    if (std::all_of(steps.begin(), steps.end(), is_accounted)) return steps;
    job_ = std::move(read_jobs(job_.id).at(0));
    return read_steps_of(job_);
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
        step_.emplace(job_.raw_id, job_.last().node_count());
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
    const std::vector<MemoryUse> uses = read_uses();
    const SstatFigure figure = measurement_of(config_).figure;
    if (!step_) view.figure = figure;
    view.why_no_step = why_no_step_;
    if (uses.empty()) view.problem = why_no_use(figure, limits_);
    std::map<std::string, History> continued;
    for (const MemoryUse& use : uses) {
        // The largest task's peak is one series, on whichever node it is.
        const std::string name = use.of == MemoryUse::Of::largest_task ? "" : use.nodes + ' ' + use.step;
        History& series = continued[name] = series_[name];
        const auto drawn = series.trend(age(), use.used, use.limit.value_or(Bytes::unlimited()));
        series.add(age(), use.used);
        view.uses.push_back({use, series.growth(), drawn});
    }
    series_ = std::move(continued);
    keep_fullest_steps(view.uses);
}

} // namespace oomwhy
