// `oomwhy watch`
#include "base/text.h"
#include "commands/command.h"
#include "following/follow.h"
#include "jobs/gather.h"
#include "summaries/print.h"

namespace oomwhy {
namespace {

constexpr const char* watch_help =
    R"(Usage: oomwhy watch [JOBID...] [--interval SECONDS] [--count N] [--step auto|always|never] [--json]

Follows a job's memory from its start, with the trend and the time until its limit. It waits for a job that is pending,
follows one that is requeued, and explains it when it ends. Ctrl-C ends only the watching. With no id, several ids or an
array, it shows a table of running jobs, the nearest to its limit first.

The figures come from the job's profile. If it keeps none, a step that lasts a moment starts one, in .oomwhy under the
job's working directory. Failing that they are sstat's, which may include file cache.

  --interval S  seconds between looks, from 1 to 3600; by default 2 at first, and up to 30 later
  --count N     stop after N looks
  --step WHEN   when to start that step, which takes about 2 MiB of the job's memory while it lasts
                  auto    unless Slurm's figures show that the job has less than 8 MiB left (the default)
                  always
                  never
  --json        one object on a line for each look at each job

Examples:
  oomwhy watch
  oomwhy watch 4242
  oomwhy watch 5_3 --interval 60 >>memory.log

Exit status: 0 success, however the job ended; 2 bad usage; 3 no such job; 4 sacct failed.)";

// As squeue names it: a task's raw id gives "5_3". Nothing if it stands for several that have not ended.
std::optional<JobId> single_job(const JobId& typed) {
    std::vector<JobId> live;
    for (const Job& job : read_jobs(typed)) {
        if (!has_ended(job.last().state)) live.push_back(job.id);
    }
    if (typed.task || typed.part || live.empty()) return typed;
    return live.size() == 1 && live[0].waiting.empty() ? std::optional(live[0]) : std::nullopt;
}

Exit watch_jobs(const Arguments& arguments) {
    FollowOptions options;
    if (const auto seconds = arguments.number("interval", 3600)) options.interval.emplace(*seconds);
    options.count = arguments.number("count", 1'000'000'000);
    options.step = step_choices.find(arguments.choice("step", "auto,always,never").value_or("auto")).value();
    options.as_json = arguments.has("json");
    std::vector<JobId> ids = arguments.job_ids();
    keep_to_one_cluster();
    std::optional<JobId> single;
    for (JobId& id : ids) id = (single = single_job(id)).value_or(id);
    if (!(ids.size() == 1 && single ? follow_job(*single, options) : follow_jobs(ids, options))) return Exit::ok;
    for (const JobId& id : ids) print_summary(id, {options.as_json});
    return Exit::ok;
}

} // namespace

Command watch_command() {
    return {{}, {"interval", "count", "step"}, 0, SIZE_MAX, watch_help, watch_jobs};
}

} // namespace oomwhy
