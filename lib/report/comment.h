// Our record in a job's Comment, beside the user's own text. docs/formats.md has the grammar.
#pragma once

#include "diagnosis/cause.h"

#include <cstdint>
#include <string>
#include <vector>

namespace oomwhy {

struct CommentRecord {
    Cause cause = Cause::undetermined;
    std::string reason;
    std::vector<std::pair<std::string, std::string>> fields; // Most important first.

    // Empty if there is no such key.
    std::string_view field(std::string_view key) const;
    // How often the job had been requeued.
    std::uint32_t run() const;
};

struct ParsedComment {
    std::optional<CommentRecord> record;
    std::string own_text; // All that is not the record.
};

// "rule_align [oomwhy job-limit] job reached its 8G limit; node=n17 step=0 proc=python3"
ParsedComment parse_comment(std::string_view comment);

// The record that a reader may believe of job `job_id`. `succeeded` says that Slurm knows of no failure in it.
std::optional<CommentRecord> read_record(std::string_view comment, std::uint32_t job_id, bool succeeded);

// Shrinks to `most` bytes, down to the tag. Empty if even that does not fit.
std::string render_record(const CommentRecord& record, std::size_t most);

enum class CommentMode { append, if_empty, off };
constexpr Names<CommentMode, 3> comment_modes = {{"append", "if-empty", "off"}};

struct CommentChange {
    std::optional<std::string> text; // The new comment, if it is to change.
    bool too_full = false;
};

// Whether the comment has a record of this run that one of `cause` would not replace.
bool record_stands(const ParsedComment& comment, Cause cause, std::uint32_t run);
CommentChange add_record(std::string_view comment, const CommentRecord& record, CommentMode mode);
CommentChange remove_earlier_run(std::string_view comment, std::uint32_t run);

} // namespace oomwhy
