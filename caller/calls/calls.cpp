#include "calls/calls.h"

#include "policy/merge.h"

namespace oomwhy {

// The controller counts a requeue at once, while the steps of the run that it ends are still there.
std::optional<std::uint32_t> run_of_step(std::time_t step_start, const JobInfo& job) {
    constexpr std::time_t requeue_seconds = 60; // A requeue takes two minutes, whatever the clocks.
    if (job.restarts == 0) return 0;
    if (job.state == RunState::pending) return job.restarts - 1;
    return job.start_time - step_start > requeue_seconds ? std::nullopt : std::optional(job.restarts);
}

std::optional<Record> merged_record(const RecordUpdate& update, std::string_view comment, std::uint32_t run) {
    std::optional<Record> standing = split_comment(comment, update.job_id).record;
    std::optional<Record> own = split_comment(update.own, update.job_id).record;
    if (!own) return standing;
    own->run = run;
    return merge_records(standing, *own);
}

CommentChange comment_change(const RecordUpdate& update, const JobInfo& job, Time now) {
    const auto run = update.run ? update.run : run_of_step(update.step_start, job);
    if (!run || *run + (job.state == RunState::pending ? 1 : 0) < job.restarts) return {};
    std::optional<Record> record = merged_record(update, job.comment, *run);
    if (record && record->run < *run && now <= update.drops_earlier_until) record.reset();
    // The job was not requeued after all. Only the batch step can know that no requeue is under way.
    if (record && update.is_batch && record->run == job.restarts) record->retry.reset();
    return change_record(job.comment, update.job_id, record, update.mode);
}

} // namespace oomwhy
