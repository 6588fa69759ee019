// Between an explanation and the keys of its record in the comment.
#pragma once

#include "base/bytes.h"
#include "base/step_identity.h"
#include "report/comment.h"

namespace oomwhy {

struct Explanation;

// Of a finding that has a cause.
Record to_record(const Explanation& explanation, std::uint32_t run);
// As much as the record keeps. The job's ids are left to the caller.
Explanation from_record(const Record& record);
// The report, as far as a record keeps it.
std::string report_from_record(const Record& record, const StepIdentity& where);
// Sets a key, in its place among the others.
void set_field(Record& record, std::string_view key, std::string value);

bool is_record_key(std::string_view key);
// Without one of these a record could be misread: it shrinks to the tag before it loses one.
bool is_essential_key(std::string_view key);

} // namespace oomwhy
