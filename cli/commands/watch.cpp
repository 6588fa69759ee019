// `oomwhy watch`
#include "base/format.h"
#include "commands/command.h"
#include "following/follow.h"
#include "jobs/gather.h"
#include "summaries/print.h"

namespace oomwhy {
namespace {

constexpr const char* watch_help =
    R"(Usage: oomwhy watch JOBID [--interval SECONDS] [--count N] [--step auto|always|never] [--json]

Follows a job's memory beside its limit, with the trend and the time until the limit. It waits for a job that is
pending, follows one that is requeued, and explains it when it ends. Ctrl-C ends only the watching.

  --interval S  seconds between looks, from 1 to 3600; by default 2 at first, and up to 30 later
  --count N     stop after N looks
  --step WHEN   when to start a small step in the job, which gives each node's use without file cache. It is charged
                to the job, and leaves if the job comes near its limit. Without it, the figures are sstat's.
                  auto    only where Slurm's figures show that there is room (the default)
                  always  also where they do not, as when file cache fills the limit. A job that is really
                          within a few MiB of its limit can be killed by this
                  never
  --json        one object on a line for each look

Examples:
  oomwhy watch 4242
  oomwhy watch 5_3 --interval 60 >>memory.log

Exit status: 0 success, however the job ended; 2 bad usage; 3 no such job; 4 sacct failed.)";

// As squeue names it: a task's raw id gives "5_3".
JobId id_to_watch(const JobId& typed) {
    std::vector<JobId> live;
    for (const Job& job : read_jobs(typed)) {
        if (!has_ended(job.last().state)) live.push_back(job.id);
    }
    if (typed.task || typed.part || live.empty()) return typed;
    if (live.size() == 1 && live[0].waiting.empty()) return live[0];
    const Indices tasks = live[0].indices();
    const JobId example = tasks.empty() ? live[0] : JobId{live[0].number, *tasks.begin()};
    throw CommandError(
        Exit::usage, format("job {} has several tasks or parts: watch one, such as {}", typed.text(), example.text()));
}

Exit watch_job(const Arguments& arguments) {
    if (arguments.has("probe")) run_probe();
    FollowOptions options;
    if (const auto seconds = arguments.number("interval", 3600)) options.interval.emplace(*seconds);
    options.count = arguments.number("count", 1'000'000'000);
    options.step = step_choices.find(arguments.choice("step", "auto,always,never").value_or("auto")).value();
    options.as_json = arguments.has("json");
    const JobId id = id_to_watch(job_operand(arguments.operands[0]));
    if (follow_job(id, options)) print_summary(id, {options.as_json});
    return Exit::ok;
}

} // namespace

Command watch_command() {
    return {{"probe"}, {"interval", "count", "step"}, 1, 1, watch_help, watch_job};
}

} // namespace oomwhy
