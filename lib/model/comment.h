// Our record in a job's Comment, beside the user's own text. docs/reference/formats.md has the grammar.
#pragma once

#include "model/record.h"
#include "settings/settings.h"

namespace oomwhy {

// "rule_align [oomwhy job-limit] job reached its 8G limit; node=n17 step=0 proc=python3 job=4242"
// The record that a reader may believe of job `job_id`. `succeeded` says that Slurm knows of no failure in it.
std::optional<RecordText> find_record(std::string_view comment, std::uint32_t job_id, bool succeeded);
std::optional<Record> read_record(std::string_view comment, std::uint32_t job_id, bool succeeded);

struct SplitComment {
    std::optional<Record> record;
    std::string own_text; // All that is not the record.
};

// Stricter than `read_record`, since what this takes for the job's record may be replaced.
SplitComment split_comment(std::string_view comment, std::uint32_t job_id);

struct CommentChange {
    std::optional<std::string> text; // The new comment, if it is to change.
    bool too_full = false;
};

bool keeps_record(const SplitComment& comment, CommentMode mode);
// Puts `record`, or none, in the place of any that the comment has, as far as the mode allows.
CommentChange change_record(std::string_view comment, std::uint32_t job_id, const std::optional<Record>& record,
                            CommentMode mode);

} // namespace oomwhy
