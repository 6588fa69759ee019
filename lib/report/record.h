// Between a diagnosis and the fields of its comment record.
#pragma once

#include "diagnosis/advice.h"
#include "report/comment.h"

namespace oomwhy {

CommentRecord to_record(const Incident& incident, const Advice& advice, std::uint32_t run);

struct Explanation {
    Incident incident;
    Advice advice;
    bool has_details = false; // False if only the tag fitted into the comment.
};

// As much as the record keeps. The job's ids are left to the caller.
Explanation from_record(const CommentRecord& record);
// The report, as far as a record keeps it.
std::string report_from_record(const CommentRecord& record, const StepIdentity& where);

} // namespace oomwhy
