#include "following/watched_run.h"

#include "base/format.h"
#include "following/asking_step.h"
#include "jobs/gather.h"
#include "jobs/profile_place.h"
#include "policy/thinning.h"

#include <thread>

namespace oomwhy {
namespace {

constexpr Bytes least_room_for_step = Bytes::mib(8);
constexpr double least_pinned_share = 0.95;

// A job can run hundreds at once.
void keep_fullest_steps(std::vector<WatchedUse>& uses) {
    constexpr std::ptrdiff_t most_steps = 3;
    const auto steps =
        std::stable_partition(uses.begin(), uses.end(), [](const WatchedUse& one) { return one.use.step.empty(); });
    if (uses.end() - steps <= most_steps) return;
    std::stable_sort(steps, uses.end(), is_fuller);
    uses.erase(steps + most_steps, uses.end());
}

} // namespace

WatchedRun::WatchedRun(Job job, std::uint32_t run, bool is_callers, StepChoice choice)
    : job_(std::move(job)), run_(run), is_callers_(is_callers), choice_(choice), places_(profile_places(job_)) {}

bool WatchedRun::look_at_profile(View& view) {
    for (const std::string& place : places_) {
        const auto profile = read_profile(place, run_);
        if (profile) view.uses = uses_in_profile(*profile, wall_clock_now());
        if (view.uses.empty()) continue;
        view.profile_place = place;
        keep_fullest_steps(view.uses);
        return true;
    }
    return false;
}

bool WatchedRun::start_profile(View& view) {
    constexpr Time longest_wait{4000}, pause{100};
    const auto place = ask_for_profile(job_);
    why_no_profile_ =
        place ? format("Its nodes have written no profile to {} that can be read here", printable(*place, 400))
              : "Its nodes could not be asked for a profile: " + place.failure().reason;
    if (!place) return false;
    places_.insert(places_.begin(), *place);
    for (const Time deadline = clock_now() + longest_wait; clock_now() < deadline; std::this_thread::sleep_for(pause)) {
        if (look_at_profile(view)) return true;
    }
    return false;
}

std::string WatchedRun::objection_to_step(const std::vector<RunningStep>& steps,
                                          const std::vector<MemoryUse>& uses) const {
    if (choice_ == StepChoice::never) return "--step is never";
    if (!is_callers_) return "it is another user's";
    if (job_.id.part) return "it is heterogeneous";
    if (job_.submission.directory.empty()) return "Slurm does not tell its working directory";
    // File cache gives way to a step. A job that has read and written little has little of it.
    Bytes cache;
    for (const RunningStep& step : steps)
        cache = cache + (figure_ == SstatFigure::with_cache ? step.read_and_written : Bytes());
    const auto is_full = [cache](const MemoryUse& use) {
        return use.step.empty() && use.limit && *use.limit - (use.used - cache) < least_room_for_step;
    };
    return choice_ == StepChoice::where_safe && std::any_of(uses.begin(), uses.end(), is_full)
               ? "it is too full for one (see --step)"
               : "";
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

void WatchedRun::look(View& view) {
    constexpr std::size_t most_samples = 1000;
    if (look_at_profile(view)) return;
    if (!limits_) {
        const SlurmConfig config = SlurmConfig::load();
        figure_ = measurement_of(config).figure;
        limits_ = read_run_limits(job_, config);
    }
    const std::vector<RunningStep> steps = read_steps();
    const std::vector<MemoryUse> uses = uses_of(steps, *limits_);
    const std::string objection = why_no_profile_.empty() ? objection_to_step(steps, uses) : "";
    if (why_no_profile_.empty() && objection.empty() && start_profile(view)) return;

    view.figure = figure_;
    view.why_no_profile =
        objection.empty() ? why_no_profile_ : "No step was started in the job to ask for a profile: " + objection;
    if (uses.empty()) view.problem = why_no_use(figure_, *limits_);
    std::map<std::string, std::vector<ProfileSample>> continued;
    for (const MemoryUse& use : uses) {
        // The largest task's peak is one series, on whichever node it is.
        const std::string name = use.of == MemoryUse::Of::largest_task ? "" : use.nodes + ' ' + use.step;
        auto& series = continued[name] = std::move(series_[name]);
        if (series.size() > most_samples) series = thinned_samples(series, most_samples / 4);
        series.push_back({wall_clock_now(), use.used});
        WatchedUse& watched = view.uses.emplace_back(watched_use(use, series));
        watched.is_pinned = view.may_count_cache() && use.fullness() > least_pinned_share;
        if (watched.is_pinned) watched.growth = {};
    }
    series_ = std::move(continued);
    keep_fullest_steps(view.uses);
}

} // namespace oomwhy
