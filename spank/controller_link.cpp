#include "controller_link.h"

#include "threads.h"

namespace oomwhy {
namespace {

void update_comment(Slurm& slurm, const Reading<JobRecord>& job, const ControllerLink::Edit& edit) {
    std::optional<Failure> failure;
    if (!job) {
        failure = job.failure();
    } else if (const CommentChange change = edit(*job); change.text || change.too_full) {
        if (change.text) failure = slurm.set_comment(*change.text);
        if (change.too_full) failure = Failure{"the comment", "the user's own text fills it"};
    }
    if (failure) slurm.log("oomwhy: the job's comment was not updated: " + failure->text());
}

template <typename Future> bool is_ready(const Future& future, ControllerLink::Clock::time_point deadline) {
    return future.wait_until(deadline) == std::future_status::ready;
}

} // namespace

void ControllerLink::exchange(Edit edit) {
    auto answer = std::make_shared<std::promise<Reading<JobRecord>>>();
    auto done = std::make_shared<std::promise<void>>();
    const auto errand = [slurm = slurm_, earlier = idle_, answer, done, edit = std::move(edit)] {
        if (earlier.valid()) earlier.wait();
        try {
            const Reading<JobRecord> job = slurm->load_job();
            answer->set_value(job);
            if (edit) update_comment(*slurm, job, edit);
        } catch (const std::exception& error) {
            slurm->log(std::string("oomwhy: a call to the controller failed: ") + error.what());
        }
        done->set_value();
    };
    try {
        auto lookup = answer->get_future();
        auto idle = done->get_future();
        start_thread("oomwhy-rpc", errand).detach();
        lookup_ = std::move(lookup);
        idle_ = std::move(idle);
    } catch (const std::system_error& error) {
        slurm_->log(std::string("oomwhy: no thread to call the controller with: ") + error.what());
    }
}

Reading<JobRecord> ControllerLink::job(Clock::time_point deadline) const {
    if (!lookup_.valid()) return Failure{"slurmctld", "not asked"};
    if (!is_ready(lookup_, deadline)) return Failure{"slurmctld", "no answer in time"};
    try {
        return lookup_.get();
    } catch (const std::future_error&) {
        return Failure{"slurmctld", "the call failed"};
    }
}

bool ControllerLink::lookup_failed() const {
    return lookup_.valid() && is_ready(lookup_, {}) && !job();
}

bool ControllerLink::wait_until_idle(Clock::time_point deadline) const {
    return !idle_.valid() || is_ready(idle_, deadline);
}

} // namespace oomwhy
