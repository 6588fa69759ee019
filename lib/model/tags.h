// What the command reads in a job's output. It reads none of the words around these, so those can change.
#pragma once

#include "model/job_id.h"
#include "model/record.h"

namespace oomwhy {

// Each tag ends its line, and comes with its leading space. A reader gives nothing unless `line` ends with one.

// " [job-limit]"
std::string code_tag(Code code);
std::optional<Code> read_code_tag(std::string_view line);

// " [try=mem:150M]"
std::string request_tag(const MemoryRequest& request);
std::optional<MemoryRequest> read_request_tag(std::string_view line);

// " [peak=34M by=kernel]", rounded up to a MiB.
std::string peak_tag(const Peak& peak);
std::optional<Peak> read_peak_tag(std::string_view line);

// " [profile=/home/a/oomwhy-4242]", the answer to `oomwhy watch`'s step. It is a line of its own.
std::string profile_tag(const std::string& directory);
std::optional<std::string> read_profile_tag(std::string_view line);

// A message names its job by one of these two, anywhere in its first line.
// "job 4242", or "job 5_3 (id 8)" for an array task.
std::string job_phrase(const StepIdentity& where);
// "step 4242.0"
std::string step_phrase(const StepIdentity& where);

struct NamedJob {
    JobId id;
    std::string_view step; // Empty if it names none.
};
std::optional<NamedJob> read_named_job(std::string_view line);

} // namespace oomwhy
