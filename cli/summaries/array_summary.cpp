#include "summaries/array_summary.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "jobs/verdict.h"
#include "text/hints.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

void add_failure(ArraySummary& summary, const Job& task, std::uint32_t index) {
    summary.other_ends[end_phrase(task.last())].insert(index);
    for (const JobOutput& output : task.outputs) {
        if (output.is_checked()) continue;
        if (summary.unchecked.empty()) summary.first_unchecked = &output;
        summary.unchecked.insert(index);
    }
}

void add_retries(ArraySummary& summary, const Job& task, std::uint32_t index) {
    if (task.last().was_hit() && std::any_of(task.runs.begin(), task.runs.end() - 1, std::mem_fn(&Run::was_hit)))
        summary.hit_again.insert(index);
    if (const std::string_view reason = task.stuck_reason(); !reason.empty()) {
        summary.stuck[std::string(reason)].insert(index);
    } else if (task.last().state == RunState::pending && task.hit_run() != nullptr) {
        summary.waiting[task.last().reason].insert(index);
    }
    if (const LoggedReport* note = retry_refusal(task); note != nullptr) {
        if (summary.not_retried.empty()) summary.first_refusal = note;
        summary.not_retried.insert(index);
    }
}

// A recorded peak and MaxRSS count different things, so they are not mixed.
void add_used(ArraySummary& summary, const std::vector<const Run*>& completed) {
    summary.completed = completed.size();
    summary.used_is_max_rss =
        std::any_of(completed.begin(), completed.end(), [](const Run* run) { return !run->peak; });
    std::vector<Bytes> used;
    for (const Run* run : completed) {
        const Bytes size = summary.used_is_max_rss ? run->max_rss.value_or(Bytes()) : run->peak->size;
        if (size > Bytes()) used.push_back(size);
    }
    if (!used.empty()) summary.used = spread_of(std::move(used));
}

LaterArray how_it_fared(const std::vector<Job>& tasks) {
    LaterArray later = {tasks[0].id.whole()};
    for (const Job& task : tasks) {
        const Run& run = task.last();
        later.had = std::max(later.had, run.memory());
        Indices& group = !has_ended(run.state)              ? later.unfinished
                         : run.code                         ? later.troubled
                         : run.state == RunState::completed ? later.completed
                                                            : later.failed;
        group.merge(task.id.indices());
    }
    return later;
}

std::string array_headline(const ArraySummary& summary) {
    std::uint64_t troubled = 0;
    for (const auto* groups : {&summary.by_code, &summary.waiting, &summary.stuck}) {
        for (const auto& [name, indices] : *groups) troubled += indices.size();
    }
    const std::string lead = format("array {} {}{}", summary.task->id.number, name_and_owner(*summary.task),
                                    summary.submitted ? format(", from {}", date_text(*summary.submitted)) : "");
    const std::string tasks = count_phrase(summary.tasks, "task");
    if (troubled > 0) return format("{}: {} of its {} had memory trouble", lead, troubled, tasks);
    return format(
        "{}: {} of its {} completed{}{}", lead, summary.completed, tasks, summary.unfinished > 0 ? " so far" : "",
        !summary.other_ends.empty() && summary.unchecked.empty() ? ", and the others show no memory trouble" : "");
}

void add_cause(Message& message, const Indices& indices, const Job& example) {
    const Run& run = example.last();
    const auto failure = deciding_message(example);
    const std::string what = failure ? ": " + failure->headline : run.had_kill() ? " ran out of memory" : "";
    message.add("cause", tasks_phrase(indices) + what + code_tag(run.code.value()));
    // The size is the array's, below.
    if (calls_for_more(run) && (!run.record || run.incident()->advice.hint == Hint::more_memory)) return;
    std::string hint =
        run.record && !run.record->is_tag_alone && !calls_for_more(run) ? hint_text(*run.incident()) : "";
    for (const Message::Detail& detail : failure.value_or(Message()).details)
        hint = detail.label == "hint" ? detail.text : hint;
    message.add("", hint.empty() ? format("`oomwhy {}` tells what else may cure it", example.id.text())
                                 : format("for {}: {}", example.id.text(), hint));
}

void add_retry_lines(Message& message, const ArraySummary& summary) {
    if (!summary.hit_again.empty())
        message.add("retried", tasks_phrase(summary.hit_again) + " ran again, and had too little again");
    if (!summary.not_retried.empty()) { // The note is from a file that anyone may have written to.
        message.add("refused", format("{} got no retry, as in: {}", tasks_phrase(summary.not_retried),
                                      printable(summary.first_refusal->lines.front(), 400)));
    }
    for (const auto& [reason, indices] : summary.waiting)
        message.add("waits", format("{} will run again{}", tasks_phrase(indices),
                                    reason.empty() ? "" : format(" (Slurm's reason: {})", printable(reason, 200))));
    for (const auto& [reason, indices] : summary.stuck)
        message.add("stuck", format("{} could not start with the larger request, for Slurm's reason {}",
                                    tasks_phrase(indices), printable(reason)));
}

std::string later_phrase(const LaterArray& rerun) {
    std::vector<std::string> ends;
    const auto add = [&ends](const Indices& indices, const char* end) {
        if (!indices.empty()) ends.push_back(format("{} {}", tasks_phrase(indices), end));
    };
    add(rerun.troubled, "had memory trouble again");
    add(rerun.failed, "failed in another way");
    add(rerun.completed, "completed");
    add(rerun.unfinished, "still waiting or running");
    return format("array {} is a rerun{}: {}", rerun.id.number, rerun.had ? " with " + slurm_size(*rerun.had) : "",
                  join(ends, "; "));
}

std::string done_phrase(const ArraySummary& summary) {
    std::string text = count_phrase(summary.completed, "task") + " completed";
    if (const auto& used = summary.used) {
        const std::string least = rounded_size(used->least), most = rounded_size(used->most);
        text += format(", and {} {}", summary.used_is_max_rss ? "by Slurm's figures used" : "peaked at",
                       least == most ? most : least + " to " + most);
    }
    return summary.cured.empty() ? text : format("{}; {} needed a retry", text, tasks_phrase(summary.cured));
}

} // namespace

ArraySummary summarise_array(const JobHistory& history) {
    ArraySummary summary;
    summary.task = &history.jobs.back();
    std::vector<const Run*> completed;
    for (const Job& task : history.jobs) {
        const Run& run = task.last();
        const auto index = task.id.task;
        const std::uint64_t count = index ? 1 : task.id.indices().size();
        summary.tasks += count;
        if (const auto time = task.runs[0].submit)
            summary.submitted = std::min(*time, summary.submitted.value_or(*time));
        if (index) add_retries(summary, task, *index);
        if (index && run.code) {
            const std::string code(codes.of(*run.code));
            summary.by_code[code].insert(*index);
            summary.examples.emplace(code, &task);
        } else if (!has_ended(run.state)) {
            summary.unfinished += count;
        } else if (!index) {
            summary.never_started += count;
        } else if (run.state == RunState::completed) {
            completed.push_back(&run);
            if (task.hit_run() != nullptr) summary.cured.insert(*index);
        } else if (task.stuck_reason().empty()) {
            add_failure(summary, task, *index);
        }
    }
    add_used(summary, completed);
    for (const OtherSubmission& other : history.others) {
        if (other.relation == OtherSubmission::Relation::original) summary.original = other.jobs[0].id.whole();
        if (other.relation == OtherSubmission::Relation::rerun) summary.reruns.push_back(how_it_fared(other.jobs));
    }
    summary.rerun = plan_rerun(history);
    // The first tasks to end are the smallest, and tell little of the rest.
    if (summary.unfinished == 0 || summary.rerun) summary.next = history.next_size();
    return summary;
}

std::string summary_text(const ArraySummary& summary, bool is_verbose, const MessageStyle& style) {
    Message message = {array_headline(summary)};
    for (const auto& [code, indices] : summary.by_code) add_cause(message, indices, *summary.examples.at(code));
    add_retry_lines(message, summary);
    for (const auto& [end, indices] : summary.other_ends)
        message.add("other", format("{}: {}", tasks_phrase(indices), end));
    if (summary.never_started > 0) message.add("other", count_phrase(summary.never_started, "task") + " never started");
    if (!summary.unchecked.empty())
        message.add("output", format("not checked for {}: {}", tasks_phrase(summary.unchecked),
                                     unchecked_phrase(*summary.first_unchecked)));
    if (summary.completed > 0) message.add("done", done_phrase(summary));
    if (summary.unfinished > 0)
        message.add("left", count_phrase(summary.unfinished, "task") + " still waiting or running");
    if (summary.original) message.add("before", format("this is a rerun of array {}", summary.original->number));
    for (const LaterArray& rerun : summary.reruns) message.add("later", later_phrase(rerun));
    if (summary.next) {
        message.add("next", format("{} ({})", request_phrase(summary.next->request), size_reason(*summary.next)));
        for (const std::string& line : size_method(*summary.next)) message.add("method", is_verbose ? line : "");
    }
    return message_text(message, style) + (summary.rerun ? "\n\n" + rerun_text(*summary.rerun, style) : "");
}

std::optional<TaskPeak> task_peak(const Run& run) {
    if (run.peak) return TaskPeak{run.peak->size, run.peak->is_sampled ? TaskPeak::By::samples : TaskPeak::By::kernel};
    const bool reached_own_limit = run.record && (run.code == Code::job_limit || run.code == Code::step_limit);
    if (const auto limit = reached_own_limit ? run.incident()->kill()->limit.size : std::nullopt)
        return TaskPeak{*limit, TaskPeak::By::limit};
    return run.max_rss > Bytes() ? std::optional(TaskPeak{*run.max_rss, TaskPeak::By::max_rss}) : std::nullopt;
}

} // namespace oomwhy
