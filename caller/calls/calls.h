// What the watcher asks of oomwhy-call, one thing at a time.
#pragma once

#include "base/timing.h"
#include "model/comment.h"
#include "policy/retry.h"

namespace oomwhy {

// What a step wants of its job's record. It is applied to the comment at the last moment, just after that is read.
struct RecordUpdate {
    std::uint32_t job_id = 0;
    CommentMode mode = CommentMode::append;
    std::time_t step_start = 0;
    bool is_batch = false;
    std::optional<std::uint32_t> run = {}; // The step's, once an answer has shown it.
    std::string own = {};                  // The step's record with no `run=`, or empty.
    // An earlier run's record goes, unless the clock is past this: the script may then be setting its comment.
    Time drops_earlier_until = Time::min();

    auto fields() { return std::tie(job_id, mode, step_start, is_batch, run, own, drops_earlier_until); }
};

// Which run of its job a step belongs to. Nothing if a later one has begun.
std::optional<std::uint32_t> run_of_step(std::time_t step_start, const JobInfo& job);

// The record of `comment`, with the step's own merged into it.
std::optional<Record> merged_record(const RecordUpdate& update, std::string_view comment, std::uint32_t run);
// What is to become of the controller's comment.
CommentChange comment_change(const RecordUpdate& update, const JobInfo& job, Time now);

// A failure's error is ETIMEDOUT for no answer, ESRCH for a job that has ended, and EBUSY for one that is running.
using CallFailure = std::optional<Failure>;

// Who goes first when the node's budget is short.
enum class Urgency { ceiling, record, retry };

// Answered by a JobInfo.
struct LoadJob {
    Urgency urgency = Urgency::record;
};

// Answered by SiteLimits.
struct LoadLimits {
    Urgency urgency = Urgency::ceiling;
    JobInfo job;
    std::optional<Bytes> wanted;  // On each node. If this one has that much, a large cluster's others are not read.
    bool needs_all_nodes = false; // They are read all the same.
    Bytes share = {};             // The job's memory on this node.
    std::string partitions = {}, qos = {}; // As they were submitted, if either was a list. The user's text.

    auto fields() { return std::tie(urgency, job, wanted, needs_all_nodes, share, partitions, qos); }
};

// Answered by CommentUpdated.
struct UpdateComment {
    Urgency urgency = Urgency::record;
    RecordUpdate record;

    auto fields() { return std::tie(urgency, record); }
};

struct CommentUpdated {
    JobInfo job; // As it was just before.
    bool is_written = false, is_too_full = false;
    CallFailure failure = {}; // Of a change that was due.

    auto fields() { return std::tie(job, is_written, is_too_full, failure); }
};

// For a run that has ended, whose comment the controller no longer passes on. Answered by Done.
struct UpdateAccountedComment {
    JobInfo job;
    RecordUpdate record;

    auto fields() { return std::tie(job, record); }
};

// Answered by a list of AccountedRun.
struct LoadAccountedRuns {
    JobInfo job;

    auto fields() { return std::tie(job); }
};

// Answered by Requeued.
struct Requeue {
    JobInfo job;
    RetryPlan plan;
    RecordUpdate record;
    Time latest{}; // The step may have ended after this, so no requeue is begun.

    auto fields() { return std::tie(job, plan, record, latest); }
};

struct Requeued {
    std::optional<Refusal> refusal;
    CallFailure failure; // With no refusal, the job was requeued and not changed.
    // With a refusal, the requeue was not begun and can be tried again. Otherwise the controller may still do it.
    bool is_unanswered = false;
    Time delay{}; // Until Slurm lets a requeued job start.

    auto fields() { return std::tie(refusal, failure, is_unanswered, delay); }
};

// If it still waits just as `job` does. Answered by Done.
struct CancelStuckJob {
    JobInfo job;
    RecordUpdate record;

    auto fields() { return std::tie(job, record); }
};

// Answered by WaitingTasksSized.
struct SizeWaitingTasks {
    std::uint32_t array_job = 0, owner = 0;
    std::string plan;
    std::uint64_t shares = 1; // How many times a node gets the request.

    auto fields() { return std::tie(array_job, owner, plan, shares); }
};

struct WaitingTasksSized {
    std::optional<MemoryRequest> request; // Nothing if they keep theirs.
};

struct Done {};

using Call = std::variant<LoadJob, LoadLimits, UpdateComment, UpdateAccountedComment, LoadAccountedRuns, Requeue,
                          CancelStuckJob, SizeWaitingTasks>;
// Any call can be answered by a Failure.
using Answer = std::variant<Failure, JobInfo, SiteLimits, CommentUpdated, std::vector<AccountedRun>, Requeued,
                            WaitingTasksSized, Done>;

template <typename Value> Reading<Value> reading_of(const Answer& answer) {
    if (const auto* failure = std::get_if<Failure>(&answer)) return *failure;
    return std::get<Value>(answer);
}

} // namespace oomwhy
