// What a job's output files say about that job.
#pragma once

#include "base/reading.h"
#include "logs/findings.h"
#include "slurm/output_path.h"

#include <map>

namespace oomwhy {

struct JobOutput {
    OutputPath place;
    Reading<LogFindings> log;
    bool is_shared = false;             // With other jobs, so only the reports that name this one were kept.
    bool has_unattributed_text = false; // A shared file has a message about memory, which may be any of theirs.
};

// Drops what is known to be of another job: a file can be shared, and a script can print an old log.
void keep_own_findings(LogFindings& log, const Job& job, bool is_shared);

// Reads a script, and a file that many tasks share, only once.
class OutputReader {
public:
    // `writer` is the job whose batch script made the output: `job` itself, or its heterogeneous job's first part.
    std::vector<JobOutput> read(const Job& job, const Job& writer);
    const SubmittedCommand& command_of(const Job& job);

private:
    JobOutput read_file(OutputPath place, const Job& job, const Job& writer);

    std::map<std::string, SubmittedCommand> commands_;
    std::map<std::string, Reading<LogFindings>> shared_logs_;
};

} // namespace oomwhy
