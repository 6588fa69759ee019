// `oomwhy JOBID`
#include "base/format.h"
#include "command.h"
#include "commands/job_json.h"
#include "report/phrases.h"
#include "slurm/config.h"

namespace oomwhy {
namespace {

constexpr const char* help = R"(Usage: oomwhy [--json] JOBID

Explains why a running or finished job ran out of memory, from the record in its comment. For a job with no record,
says what Slurm knows. For an array, explains each task that was hit.

Examples:
  oomwhy 4242
  oomwhy 5_3 --json

Exit status: 0 success, with or without a record; 2 bad usage; 3 no such job; 4 sacct failed.)";

std::string from_its_record(const Job& job) {
    const std::string report = report_from_record(*job.record, job.identity());
    return format("{}\noomwhy:   state:   {}", report, printable(job.state));
}

std::string why_no_record(const Job& job) {
    try {
        const bool has_ended = job.state != "RUNNING" && job.state != "PENDING";
        if (has_ended && !SlurmConfig::load().stores_comments()) {
            return "this cluster's accounting keeps no comments (AccountingStoreFlags=job_comment)";
        }
    } catch (const CommandError&) { // NOLINT(bugprone-empty-catch): the general answer holds without the controller.
    }
    const char* others =
        "the plugin or its comment was off, the comment was full or edited, or slurmctld did not take it";
    return job.was_hit() ? others : format("most likely it never ran out of memory; or else {}", others);
}

std::string from_slurm_alone(const Job& job) {
    std::vector<std::string> facts = {printable(job.state)};
    if (!job.exit_code.empty() && job.state != "RUNNING") facts.push_back("exit code " + printable(job.exit_code));
    if (!job.requested_memory.empty()) facts.push_back("ReqMem " + printable(job.requested_memory));
    if (job.max_rss > Bytes()) facts.push_back(format("MaxRSS {} (sampled)", rounded_size(*job.max_rss)));
    if (!job.oom_steps.empty()) facts.push_back("OUT_OF_MEMORY in step " + printable(join(job.oom_steps, ", ")));
    return format("oomwhy: {} has no record\noomwhy:   Slurm:   {}\noomwhy:   why:     {}", job_phrase(job.identity()),
                  join(facts, ", "), why_no_record(job));
}

Exit explain(const Arguments& arguments) {
    std::vector<Job> jobs;
    std::optional<Job> unharmed;
    std::size_t unharmed_count = 0;
    for_each_job({checked_job_id(arguments.operands[0]), std::nullopt, false}, [&](const Job& job) {
        if (job.was_hit()) return jobs.push_back(job);
        if (unharmed_count++ == 0) unharmed = job;
    });
    if (jobs.empty() && unharmed_count == 1) {
        jobs.push_back(*unharmed);
        unharmed_count = 0;
    }

    std::vector<JsonObject> objects;
    for (const Job& job : jobs) {
        const std::string text = job.record ? from_its_record(job) : from_slurm_alone(job);
        arguments.has("json") ? objects.push_back(to_json(job).add("text", text)) : print_line(text);
    }
    if (arguments.has("json")) {
        print_line(JsonObject().add("jobs", objects).add("others_not_hit", unharmed_count).text());
    } else if (unharmed_count > 0) {
        print_line(format("oomwhy: {} of its {} parts: no record, and no step OUT_OF_MEMORY", unharmed_count,
                          unharmed_count + jobs.size()));
    }
    return Exit::ok;
}

} // namespace

Command explain_command() {
    return {{}, {}, 1, 1, help, explain};
}

} // namespace oomwhy
