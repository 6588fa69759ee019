// Which record a job keeps when a step has one to add.
#pragma once

#include "model/comment.h"

namespace oomwhy {

// The first kill stands, since later ones are often its consequence, but it advises the most that any calls for.
// A kill replaces a warning, a warning a stall, and each a healthy job's record, of which the largest peak stands.
Record merge_records(const std::optional<Record>& standing, const Record& added);
// Whether the comment has a record of this run, or of a later one, that one of `cause` would not replace.
bool record_stands(const SplitComment& comment, Cause cause, std::uint32_t run);

} // namespace oomwhy
