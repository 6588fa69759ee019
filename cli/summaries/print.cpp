#include "summaries/print.h"

#include "base/format.h"
#include "summaries/json.h"
#include "terminal/output.h"
#include "terminal/table.h"

#include <algorithm>

namespace oomwhy {
namespace {

bool has_trouble(const Job& job) {
    return job.hit_run() != nullptr || job.last().code;
}

void print_tasks(const std::vector<Job>& tasks) {
    constexpr Names<TaskPeak::By, 4> sources = {{"", " (sampled)", " (its limit)", " (MaxRSS)"}};
    Table table({"TASK", "RUNS", "ASKED", "PEAK", "CAUSE", "END"});
    for (const Job& task : tasks) {
        const Run& run = task.last();
        const auto peak = task_peak(run);
        table.add({printable(task.id.text(), 40), std::to_string(task.runs.size()),
                   mapped(run.memory(), slurm_size).value_or("-"),
                   peak ? format("{}{}", (peak->by == TaskPeak::By::limit ? exact_size : rounded_size)(peak->size),
                                 sources.of(peak->by))
                        : "-",
                   std::string(codes.of(run.code).value_or("-")), end_phrase(run)});
    }
    table.print();
}

// A heterogeneous job's parts with no trouble are left out, unless they still run or none has any.
std::vector<JobSummary> summaries_of_parts(const std::vector<JobHistory>& parts, bool as_json) {
    const bool shows_all =
        !as_json && std::none_of(parts.begin(), parts.end(), [](const auto& one) { return has_trouble(one.jobs[0]); });
    std::vector<JobSummary> summaries;
    for (const JobHistory& part : parts) {
        const Job& job = part.jobs[0];
        const bool is_running = job.last().state == RunState::running;
        if (parts.size() > 1 && !shows_all && !is_running && !has_trouble(job)) continue;
        JobSummary& summary = summaries.emplace_back(summarise_job(part));
        if (is_running) summary.current = read_current_use(job);
        summary.accounting_keeps_comments = accounting_keeps_comments();
        summary.utf8 = locale_is_utf8();
    }
    return summaries;
}

} // namespace

void print_summary(const JobId& id, const SummaryOptions& options) {
    std::optional<Progress> progress(std::in_place,
                                     format("asking Slurm about job {}, and reading its output", id.text()));
    const std::vector<JobHistory> parts = read_histories_of_id({id}, Outputs::of_troubled);
    const std::vector<Job>& tasks = parts.at(0).jobs;
    const bool is_array = !id.task && (tasks.size() > 1 || tasks[0].id.indices().size() > 1);
    const auto array = is_array ? std::optional(summarise_array(parts[0])) : std::nullopt;
    std::vector<JobSummary> jobs = is_array ? std::vector<JobSummary>() : summaries_of_parts(parts, options.as_json);
    progress.reset();
    if (!options.as_json) {
        if (options.lists_tasks) print_tasks(tasks);
        if (array) return print_line(summary_text(*array, options.is_verbose, stdout_style()));
        return print_line(
            join(mapped(jobs, [&](const auto& job) { return summary_text(job, options.is_verbose, stdout_style()); }),
                 "\n\n"));
    }
    for (const Job& task : tasks) {
        if (is_array && (has_trouble(task) || tasks.size() == 1)) jobs.push_back({task});
    }
    const auto to_json = [&](const auto& summary) { return summary_json(summary, options.is_verbose); };
    JsonObject json;
    json.add("jobs", mapped(jobs, to_json)).add("others_not_hit", std::max(tasks.size(), parts.size()) - jobs.size());
    json.add("array", mapped(array, to_json));
    print_line(json.add("tasks", options.lists_tasks ? std::optional(mapped(tasks, task_json)) : std::nullopt).text());
}

} // namespace oomwhy
