#include "following/follow.h"

#include "following/screen.h"
#include "jobs/gather.h"
#include "slurm/program.h"

#include <unistd.h>

#include <thread>

namespace oomwhy {
namespace {

// Each may cost a step, or else a question to its nodes at every look.
constexpr std::size_t most_jobs_of_table = 50;

class JobFollower {
public:
    // `queued` has not ended.
    View look(const JobRow& queued, StepChoice step) {
        View view = {queued.job.id.text(),
                     queued.job.name,
                     0,
                     queued.run.state,
                     queued.run.reason,
                     time_left(queued),
                     {},
                     {},
                     {},
                     {},
                     {}};
        const bool is_running = view.state == RunState::running;
        if (std::exchange(restarts_, queued.restarts) != queued.restarts) run_.reset();
        try {
            if (is_running && !run_) start_run(queued, step);
            if (is_running) run_ ? run_->look(view) : void(view.problem = "accounting does not have its start yet");
        } catch (const SlurmError& error) {
            view.problem = error.what();
        } catch (const NoSuchJob& error) {
            view.problem = error.what();
        }
        view.time = std::time(nullptr);
        return view;
    }

private:
    void start_run(const JobRow& queued, StepChoice step) {
        for (Job& job : read_jobs(queued.job.id)) {
            if (job.raw_id == queued.job.raw_id && job.last().state == RunState::running &&
                !job.last().alloc_tres.empty())
                run_.emplace(std::move(job), queued.restarts, queued.owner == ::getuid(), step);
        }
    }

    std::uint32_t restarts_ = 0;
    std::optional<WatchedRun> run_;
};

// Every look is a question to the controller, so they thin out as the watching goes on, unless a limit is near.
void pause_after(const View* view, Time watched_for, const FollowOptions& options) {
    Time pause = watched_for / 10;
    if (const WatchedUse* fullest = view != nullptr ? view->fullest() : nullptr;
        fullest != nullptr && fullest->time_to_limit())
        pause = std::min<Time>(pause, *fullest->time_to_limit() / 10);
    std::this_thread::sleep_for(options.interval
                                    ? *options.interval
                                    : std::clamp<Time>(pause, std::chrono::seconds(2), std::chrono::seconds(30)));
}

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

JobsView look_at_jobs(const std::vector<JobId>& ids, std::map<std::uint32_t, JobFollower>& followers, StepChoice step) {
    JobsView jobs;
    std::map<std::uint32_t, JobRow> queued;
    const auto keep = [&queued](JobRow& row) {
        if (!has_ended(row.run.state)) queued[row.job.raw_id] = row;
    };
    if (ids.empty()) for_each_queued_job({}, keep);
    for (const JobId& id : ids) for_each_queued_job({id}, keep);
    std::map<std::uint32_t, JobFollower> continued;
    for (const auto& [number, row] : queued) {
        if (row.run.state != RunState::running) {
            jobs.waiting += std::max<std::size_t>(row.job.id.indices().size(), 1);
        } else if (continued.size() < most_jobs_of_table) {
            jobs.running.push_back(
                continued.emplace(number, std::move(followers[number])).first->second.look(row, step));
        } else {
            ++jobs.left_out;
        }
    }
    followers = std::move(continued);
    const auto fullness = [](const View& view) { return view.uses.empty() ? -1 : view.fullest()->use.fullness(); };
    std::stable_sort(jobs.running.begin(), jobs.running.end(),
                     [&](const View& a, const View& b) { return fullness(a) > fullness(b); });
    return jobs;
}

} // namespace

// Slurm may fail for a while, as when the controller restarts.
bool follow_job(const JobId& id, const FollowOptions& options) {
    Screen screen(options.as_json);
    JobFollower follower;
    Time start = clock_now();
    std::optional<RunState> last_state;
    for (std::uint64_t looks = 1;; ++looks) {
        View view;
        try {
            const auto queued = read_queued_job(id);
            if (!queued || has_ended(queued->run.state)) break;
            view = follower.look(*queued, options.step);
            if (std::exchange(last_state, view.state) != view.state) start = clock_now();
        } catch (const SlurmError& error) {
            view.problem = error.what();
            view.time = std::time(nullptr);
        }
        view.job = id.text();
        screen.show(view);
        if (looks == options.count.value_or(0)) return false;
        pause_after(&view, clock_now() - start, options);
    }
    wait_for_accounting(id);
    return true;
}

bool follow_jobs(const std::vector<JobId>& ids, const FollowOptions& options) {
    Screen screen(options.as_json);
    std::map<std::uint32_t, JobFollower> followers;
    const Time start = clock_now();
    for (std::uint64_t looks = 1;; ++looks) {
        JobsView jobs;
        try {
            jobs = look_at_jobs(ids, followers, options.step);
        } catch (const SlurmError& error) {
            if (looks == 1) throw;
            jobs.problem = error.what();
        }
        jobs.time = std::time(nullptr);
        screen.show(jobs);
        if (jobs.running.empty() && jobs.waiting == 0 && jobs.problem.empty()) break;
        if (looks == options.count.value_or(0)) return false;
        pause_after(jobs.running.empty() ? nullptr : jobs.running.data(), clock_now() - start, options);
    }
    for (const JobId& id : ids) wait_for_accounting(id);
    return true;
}

} // namespace oomwhy
