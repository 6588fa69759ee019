// `oomwhy JOBID`
#include "base/text.h"
#include "commands/command.h"
#include "jobs/gather.h"
#include "summaries/print.h"

namespace oomwhy {
namespace {

constexpr const char* explain_help = R"(Usage: oomwhy [JOBID...] [--tasks] [--verbose] [--json]

Says whether a job was short of memory, what to ask for next time, and how to run it again. With no id, it takes the
job that you submitted last. An array gets one summary. A job's slurm-ID.out serves as its id.

  --tasks        list each task of an array first, with its request, its peak and its end
  -v, --verbose  add the method, what was read, and the reports of earlier runs
  --json         one object on a line for each id

Examples:
  oomwhy
  oomwhy 4242 4250
  oomwhy 5 --tasks
  oomwhy 5_3 --json

Exit status: 0 success, whatever was found; 2 bad usage; 3 no such job, after the others are explained; 4 sacct failed.)";

Exit explain(const Arguments& arguments) {
    const SummaryOptions options = {arguments.has("json"), arguments.has("tasks"), arguments.has("verbose")};
    std::vector<JobId> ids = arguments.job_ids();
    if (ids.empty()) ids.push_back(last_job());
    Exit status = Exit::ok;
    bool has_printed = false;
    for (const JobId& id : ids) {
        try {
            if (std::exchange(has_printed, false) && !options.as_json) print_line("");
            print_summary(id, options);
            has_printed = true;
        } catch (const NoSuchJob& error) {
            warn(error.what());
            status = Exit::no_such_job;
        }
    }
    return status;
}

} // namespace

Command explain_command() {
    return {{"tasks", "verbose"}, {}, 0, SIZE_MAX, explain_help, explain};
}

} // namespace oomwhy
