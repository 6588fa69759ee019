#include "commands/explain/array_summary.h"

#include "base/format.h"
#include "logs/render.h"
#include "text/hints.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::string hint_of_task(const ExplainedJob& task, std::optional<Bytes> largest_node) {
    const auto& record = task.job.last.record;
    const auto request = advised_after_kill(task);
    const auto recorded = task.job.last.advised_request();
    if (request && (!recorded || recorded->size != request->size)) return "try " + option_phrase(*request);
    if (record && !record->is_tag_alone) return hint_text(*record->incident());
    const std::string code = task.code();
    LogContext context;
    context.allocation = task.job.last.memory_per_node();
    context.largest_node = largest_node;
    for (const JobOutput& output : task.outputs) {
        if (!output.log) continue;
        const auto& slurm_kill = output.log->slurm_kill;
        if (slurm_kill && codes.of(slurm_kill->kind.code) == code)
            return failure_message({}, *slurm_kill, context).details.back().text;
        for (const LoggedFailure& failure : output.log->failures) {
            if (codes.of(failure.kind.code) == code) return failure_message({}, failure, context).details.back().text;
        }
    }
    return {};
}

std::string hint_phrase(const ExplainedJob& task, std::optional<Bytes> largest_node) {
    const std::string hint = hint_of_task(task, largest_node);
    const std::string id = printable(task.job.id);
    return hint.empty() ? format("see `oomwhy {}`", id) : format("for {}: {}", id, hint);
}

void add_failure(ArraySummary& summary, const ExplainedJob& task, std::uint32_t index) {
    summary.other_ends[end_phrase(task.job.last)].insert(index);
    for (const JobOutput& output : task.outputs) {
        if (output.log && !output.is_shared) continue;
        if (summary.unread.empty()) {
            const std::string path = printable(output.place.path, 4096);
            summary.first_unread = output.log ? format("{}, which {}", path, sharing_phrase(output))
                                              : format("{}: {}", path, output.log.failure().reason);
        }
        summary.unread.insert(index);
    }
}

void add_retries(ArraySummary& summary, const ExplainedJob& task, std::uint32_t index) {
    const Job& job = task.job;
    const auto was_hit = [](const Run& run) { return run.was_hit(); };
    if (job.last.was_hit() && std::any_of(job.earlier.begin(), job.earlier.end(), was_hit))
        summary.hit_again.insert(index);
    if (const std::string_view reason = task.stuck_reason(); !reason.empty()) {
        summary.stuck[std::string(reason)].insert(index);
    } else if (job.last.state == "PENDING" && job.hit_run() != nullptr) {
        summary.waiting[job.last.reason].insert(index);
    }
    if (const LoggedReport* note = task.retry_refusal(); note != nullptr) {
        if (summary.not_retried.empty()) summary.first_refusal = note->lines.front();
        summary.not_retried.insert(index);
    }
}

// A recorded peak and MaxRSS count different things, so they are not mixed.
void add_used(ArraySummary& summary, const std::vector<const Run*>& completed) {
    summary.completed = completed.size();
    summary.used_is_max_rss =
        std::any_of(completed.begin(), completed.end(), [](const Run* run) { return !run->peak; });
    for (const Run* run : completed) {
        const Bytes size = summary.used_is_max_rss ? run->max_rss.value_or(Bytes()) : run->peak->size;
        if (size > Bytes()) summary.used.push_back(size);
    }
    std::sort(summary.used.begin(), summary.used.end());
}

OtherSubmission how_it_fared(const RelatedArray& array) {
    OtherSubmission other;
    other.id = array.id;
    for (const ExplainedJob& task : array.tasks) {
        const Run& run = task.job.last;
        if (const auto had = tres_memory(run.alloc_tres)) other.had = std::max(other.had.value_or(Bytes()), *had);
        Indices& group = !run.has_ended()                        ? other.unfinished
                         : run.was_hit() || !task.code().empty() ? other.troubled
                         : run.state == "COMPLETED"              ? other.completed
                                                                 : other.failed;
        group.merge(indices_of(task.job));
    }
    return other;
}

} // namespace

ArraySummary summarise_array(const std::vector<ExplainedJob>& tasks, const SubmittedCommand& submitted,
                             const RelatedArrays& related, std::optional<Bytes> largest_node) {
    ArraySummary summary;
    summary.id = tasks.front().job.id.substr(0, tasks.front().job.id.find('_'));
    std::map<std::string, std::pair<const ExplainedJob*, Bytes>> examples; // The task that is advised the most.
    std::vector<const Run*> completed;
    for (const ExplainedJob& task : tasks) {
        const Job& job = task.job;
        const auto index = job.array_index();
        const std::string code = task.code();
        summary.tasks += job.task_count();
        if (index) add_retries(summary, task, *index);
        if (index && !code.empty()) {
            summary.by_code[code].insert(*index);
            const Bytes advised = advised_after_kill(task).value_or(MemoryOption()).size;
            auto& example = examples[code];
            if (example.first == nullptr || advised > example.second) example = {&task, advised};
        } else if (!job.last.has_ended()) {
            summary.unfinished += job.task_count();
        } else if (!index) {
            summary.never_started += job.task_count();
        } else if (job.last.state == "COMPLETED") {
            completed.push_back(&job.last);
            if (job.hit_run() != nullptr) summary.cured.insert(*index);
        } else if (task.stuck_reason().empty()) {
            add_failure(summary, task, *index);
        }
    }
    add_used(summary, completed);
    for (const auto& [code, example] : examples) summary.hints[code] = hint_phrase(*example.first, largest_node);
    if (related.original) summary.original = how_it_fared(*related.original);
    for (const RelatedArray& rerun : related.reruns) summary.reruns.push_back(how_it_fared(rerun));
    summary.rerun = plan_rerun(latest_submissions(tasks, related.reruns), submitted);
    return summary;
}

Bytes median_size(const std::vector<Bytes>& sizes) {
    return (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
}

} // namespace oomwhy
