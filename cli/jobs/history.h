// All that is known of some jobs. Each command is a view of this, so that no two can disagree.
#pragma once

#include "jobs/gather.h"
#include "jobs/next_size.h"

namespace oomwhy {

// Another submission of the same command, by the same owner and from the same directory. Slurm does not link them.
struct OtherSubmission {
    // A rerun is later, and tries again what had memory trouble. An original is what the jobs are a rerun of.
    enum class Relation { none, original, rerun };

    std::vector<Job> jobs; // One, or an array's tasks.
    Relation relation = Relation::none;
};

struct JobHistory {
    std::vector<Job> jobs; // Those that were asked for: an array's by index, or else the oldest first.
    std::vector<OtherSubmission> others = {}; // The oldest first.
    bool is_of_one_id = false;

    // Each job, or each task, as it was submitted last.
    std::vector<const Job*> latest() const;
    // The one that a hint would raise.
    MemoryRequest::Per option() const;
    std::optional<NextSize> next_size(std::optional<MemoryRequest::Per> per = {},
                                      std::optional<Bytes> input = {}) const;
};

// Sets each one's relation. Where the command itself is not known, only those that have one are kept.
void relate_submissions(JobHistory& history, bool is_command_known);

// Which jobs' output is searched for messages. That of a job with a record tells nothing more of its cause or size.
enum class Outputs { of_unexplained, of_troubled, all };

// These throw as `for_each_job` does. The first gives one for each part of a heterogeneous job.
std::vector<JobHistory> read_histories_of_id(JobQuery query, Outputs outputs);
JobHistory read_history(JobQuery query, const std::function<bool(const Job&)>& is_wanted);
// Streams the jobs, each with what its MaxRSS means, and reads no file.
void for_each_measured_job(JobQuery query, const std::function<void(const Job&)>& visit);
// The same, with the output of those that failed instead.
void for_each_job_with_output(JobQuery query, const std::function<void(const Job&)>& visit);

// Why no MaxRSS has been trusted. Empty if Slurm has answered.
const std::string& measurement_failure();
bool accounting_keeps_comments();
// What Slurm adds to a user's name for mail. Empty if it adds nothing, or has not answered.
std::string mail_domain();

} // namespace oomwhy
