// What a job's output files say about that job. They are read with the caller's own permissions.
#pragma once

#include "jobs/job.h"

namespace oomwhy {

// Drops what is known to be of another job, and sets apart what is of the last run.
JobOutput own_output(OutputPath place, Reading<LogFindings> log, const Job& job, bool is_shared);

// Reads a file that many tasks share only once.
class OutputReader {
public:
    // `writer` is the job whose batch script made the output: `job` itself, or its heterogeneous job's first part.
    std::vector<JobOutput> read(const Job& job, const Job& writer);

private:
    std::map<std::string, Reading<LogFindings>> shared_logs_;
};

// Of the peaks that --oomwhy=always prints, one for each step and node, with the steps that ran at once added up.
// Nothing unless `output` has all of them.
std::optional<Peak> peak_printed_in(std::string_view output, const Job& job);
// From the end of its output.
std::optional<Peak> read_printed_peak(const Job& job);

} // namespace oomwhy
