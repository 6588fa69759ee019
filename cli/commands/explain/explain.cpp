// `oomwhy JOBID`
#include "base/format.h"
#include "command.h"
#include "commands/explain/array_summary.h"
#include "progress.h"
#include "slurm/config.h"
#include "slurm/query.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* explain_help = R"(Usage: oomwhy [--json] JOBID

Says whether a running or finished job was short of memory, and what to change. It reads the record in the job's
comment, what Slurm knows, and the job's output file. For a job that was requeued, it shows each run. For an array, it
gives one summary by cause, and the command that reruns the tasks that were killed.

Examples:
  oomwhy 4242
  oomwhy 5_3 --json

Exit status: 0 success, whatever was found; 2 bad usage; 3 no such job; 4 sacct failed.)";

std::vector<ExplainedJob> find_jobs(const std::string& id) {
    JobQuery query;
    query.id = id;
    query.detail = Detail::submission;
    std::vector<ExplainedJob> jobs;
    for_each_job(query, [&jobs](Job& job) { jobs.push_back({std::move(job), {}}); });
    std::stable_sort(jobs.begin(), jobs.end(), [](const ExplainedJob& a, const ExplainedJob& b) {
        return a.job.array_index() < b.job.array_index();
    });
    return jobs;
}

// A heterogeneous job has one script, in its first part.
std::vector<JobOutput> read_outputs(const Job& job, OutputReader& reader) {
    if (!contains(job.id, "+") || ends_with(job.id, "+0")) return reader.read(job, job);
    return reader.read(job, find_jobs(job.id.substr(0, job.id.find('+')) + "+0").front().job);
}

bool has_trouble(const ExplainedJob& explained) {
    return explained.job.hit_run() != nullptr || !explained.code().empty();
}

bool comments_are_lost(const std::vector<ExplainedJob>& jobs) {
    const auto lacks_record = [](const ExplainedJob& one) { return one.job.last.has_ended() && !one.job.last.record; };
    try {
        return std::any_of(jobs.begin(), jobs.end(), lacks_record) && !SlurmConfig::load().stores_comments();
    } catch (const CommandError&) {
        return false; // The general answer holds without the controller.
    }
}

Exit explain(const Arguments& arguments) {
    const std::string id = checked_job_id(arguments.operands[0]);
    std::optional<Progress> progress(std::in_place, "asking Slurm about job " + id);
    std::vector<ExplainedJob> jobs = find_jobs(id);
    const bool is_array =
        contains(jobs[0].job.id, "_") && (jobs.size() > 1 || jobs[0].job.task_count() > 1) && !contains(id, "_");
    OutputReader reader;
    for (std::size_t number = 0; number < jobs.size(); ++number) {
        const Job& job = jobs[number].job;
        if (is_array && job.last.state == "COMPLETED" && !job.last.was_hit()) continue;
        progress->set(is_array ? format("reading the output of task {} of {}", number + 1, jobs.size())
                               : "reading the job's output");
        jobs[number].outputs = read_outputs(job, reader);
    }
    const auto summary =
        is_array ? std::optional(summarise_array(jobs, reader.command_of(jobs.back().job))) : std::nullopt;
    if (summary && !arguments.has("json")) {
        progress.reset();
        print_line(summary_text(*summary));
        return Exit::ok;
    }

    // Where no part of a heterogeneous job had trouble, its first tells how the script ended.
    const std::size_t count = jobs.size();
    const bool shows_first = !arguments.has("json") && std::none_of(jobs.begin(), jobs.end(), has_trouble);
    const auto is_left_out = [&](const ExplainedJob& one) {
        return count > 1 && !has_trouble(one) && !(shows_first && ends_with(one.job.id, "+0"));
    };
    jobs.erase(std::remove_if(jobs.begin(), jobs.end(), is_left_out), jobs.end());
    const bool are_lost = comments_are_lost(jobs);
    progress.reset();
    if (arguments.has("json")) {
        std::vector<JsonObject> objects;
        objects.reserve(jobs.size());
        for (const ExplainedJob& job : jobs) objects.push_back(explanation_json(job, are_lost));
        JsonObject json;
        json.add("jobs", objects).add("others_not_hit", count - jobs.size());
        print_line(json.add("array", summary ? std::optional(summary_json(*summary)) : std::nullopt).text());
        return Exit::ok;
    }
    for (const ExplainedJob& job : jobs) print_line(explanation_text(job, are_lost));
    if (count > jobs.size()) {
        print_line(
            format("oomwhy: {} of its {} parts: no record, and no step OUT_OF_MEMORY", count - jobs.size(), count));
    }
    return Exit::ok;
}

} // namespace

Command explain_command() {
    return {{}, {}, 1, 1, explain_help, explain};
}

} // namespace oomwhy
