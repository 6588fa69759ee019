// What a step wants of its job's record. It is applied to the comment at the last moment, just after that is read.
#pragma once

#include "base/timing.h"
#include "model/allocation.h"
#include "model/comment.h"

namespace oomwhy {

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

} // namespace oomwhy
