#pragma once

#include "decisions/step.h"
#include "model/comment.h"
#include "policy/peak.h"

namespace oomwhy {

struct LargestProcess {
    Bytes size;
    std::string name;
};

// What a job's steps on one node tell each other without the controller: a file that only root can read. Each note is
// appended as a line, so that none can replace another. The file goes some time after the job's cgroup.
class JobNotes {
public:
    using Outcome = std::optional<Failure>;

    // `job_cgroup` is a directory, and empty where the job has none. Then no note is kept.
    JobNotes(const std::string& node_directory, std::string job_cgroup, std::uint32_t job);

    void clear() const;
    // Of the kills, one at the job's limit is kept before any other, since that is what a larger request cures.
    Outcome add_record(const Record& record) const;
    std::optional<Record> record() const;
    Outcome add_peak(const Peak& peak) const;
    std::optional<Peak> peak() const;
    Outcome add_largest_process(const LargestProcess& process) const;
    LargestProcess largest_process() const;
    Outcome add_warning(const Warning& warning) const;
    bool has_warning(const Warning& warning) const;
    // One that lasted until Slurm ended the job.
    Outcome add_unfinished_step(const std::string& step) const { return append("unfinished", step); }
    std::vector<std::string> unfinished_steps() const { return read("unfinished"); }

private:
    std::vector<std::string> read(std::string_view kind) const;
    Outcome append(std::string_view kind, const std::string& value) const;

    std::string directory_, job_cgroup_, path_;
    std::uint32_t job_;
};

} // namespace oomwhy
