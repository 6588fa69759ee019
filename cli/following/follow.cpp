#include "following/follow.h"

#include "base/timing.h"
#include "following/screen.h"
#include "jobs/gather.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

namespace oomwhy {
namespace {

class JobFollower {
public:
    JobFollower(JobId id, StepChoice step) : id_(std::move(id)), step_(step) {}

    // Nothing once the job has ended. Slurm may fail for a while, as when the controller restarts.
    std::optional<View> look() {
        View view;
        view.job = id_.text();
        try {
            const auto queued = read_queued_job(id_);
            if (!queued || has_ended(queued->run.state)) return std::nullopt;
            std::tie(view.state, view.reason, view.time_left) =
                std::tuple(queued->run.state, queued->run.reason, time_left(*queued));
            const bool is_running = view.state == RunState::running;
            if (!is_running || std::exchange(restarts_, queued->restarts) != queued->restarts) run_.reset();
            if (is_running) look_at_run(view, queued->owner == ::getuid());
        } catch (const SlurmError& error) {
            view.problem = error.what();
        }
        view.time = std::time(nullptr);
        return view;
    }
    // Every look is a question to the controller, so they thin out as the watching goes on.
    Time pause() const {
        return std::clamp<Time>((run_ ? run_->age() : clock_now() - start_) / 10, std::chrono::seconds(2),
                                std::chrono::seconds(30));
    }

private:
    void look_at_run(View& view, bool is_callers) {
        if (!run_) {
            Job job = std::move(read_jobs(id_).at(0));
            if (job.last().state != RunState::running || job.last().alloc_tres.empty()) {
                view.problem = "accounting does not have its start yet";
                return;
            }
            run_.emplace(std::move(job), is_callers, step_);
        }
        run_->look(view);
    }

    JobId id_;
    StepChoice step_;
    std::uint32_t restarts_ = 0;
    std::optional<WatchedRun> run_;
    Time start_ = clock_now();
};

// It hears of a job's end some seconds after the controller. This gives up if it takes much longer.
void wait_for_accounting(const JobId& id) {
    const auto is_accounted = [](const Job& job) {
        const Run& run = job.last();
        return run.end && std::all_of(run.steps.begin(), run.steps.end(), [](const StepRow& step) { return step.end; });
    };
    for (int tries = 0; tries < 10; ++tries) {
        const std::vector<Job> jobs = read_jobs(id);
        if (std::all_of(jobs.begin(), jobs.end(), is_accounted)) return;
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
}

} // namespace

bool follow_job(const JobId& id, const FollowOptions& options) {
    Screen screen(options.as_json);
    JobFollower follower(id, options.step);
    for (std::uint64_t looks = 1; const auto view = follower.look(); ++looks) {
        screen.show(*view);
        if (looks == options.count.value_or(0)) return false;
        std::this_thread::sleep_for(options.interval ? *options.interval : follower.pause());
    }
    wait_for_accounting(id);
    return true;
}

} // namespace oomwhy
