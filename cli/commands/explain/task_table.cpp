#include "commands/explain/task_table.h"

#include "base/format.h"
#include "base/names.h"

#include <algorithm>

namespace oomwhy {
namespace {

struct TaskPeak {
    enum class By { kernel, samples, limit, max_rss };
    Bytes size;
    By by;
};
constexpr Names<TaskPeak::By, 4> task_peak_names = {{"kernel", "samples", "limit", "MaxRSS"}};

std::optional<TaskPeak> task_peak(const Run& run) {
    if (run.peak) return TaskPeak{run.peak->size, run.peak->is_sampled ? TaskPeak::By::samples : TaskPeak::By::kernel};
    const bool reached_own_limit =
        run.record && (run.record->cause() == Cause::job_limit || run.record->cause() == Cause::step_limit);
    if (const auto limit = reached_own_limit ? run.record->incident()->kill()->limit.size : std::nullopt) {
        return TaskPeak{*limit, TaskPeak::By::limit};
    }
    return run.max_rss > Bytes() ? std::optional(TaskPeak{*run.max_rss, TaskPeak::By::max_rss}) : std::nullopt;
}

std::string task_peak_phrase(const std::optional<TaskPeak>& peak) {
    if (!peak) return "-";
    if (peak->by == TaskPeak::By::limit) return exact_size(peak->size) + " (its limit)";
    return rounded_size(peak->size) + (peak->by == TaskPeak::By::max_rss   ? " (MaxRSS)"
                                       : peak->by == TaskPeak::By::samples ? " (sampled)"
                                                                           : "");
}

// In all, on however many nodes.
std::optional<Bytes> task_request(const Run& run) {
    return tres_memory(run.alloc_tres.empty() ? run.requested_tres : run.alloc_tres);
}

} // namespace

std::string task_table(const std::vector<ExplainedJob>& tasks) {
    using Cells = std::array<std::string, 6>;
    std::vector<Cells> rows = {{"TASK", "RUNS", "ASKED", "PEAK", "CAUSE", "END"}};
    for (const ExplainedJob& task : tasks) {
        const Run& run = task.job.last;
        const auto request = task_request(run);
        const std::string code = task.code();
        rows.push_back({printable(task.job.id, 40), std::to_string(task.job.earlier.size() + 1),
                        request ? slurm_size(*request) : "-", task_peak_phrase(task_peak(run)),
                        code.empty() ? "-" : code, end_phrase(run)});
    }
    for (std::size_t column = 0; column + 1 < rows[0].size(); ++column) {
        std::size_t width = 0;
        for (const Cells& row : rows) width = std::max(width, row[column].size());
        for (Cells& row : rows) row[column].resize(width + 1, ' ');
    }
    std::vector<std::string> lines;
    lines.reserve(rows.size());
    for (const Cells& row : rows) lines.push_back(join({row.begin(), row.end()}, " "));
    return join(lines, "\n");
}

std::vector<JsonObject> task_table_json(const std::vector<ExplainedJob>& tasks) {
    std::vector<JsonObject> rows;
    rows.reserve(tasks.size());
    for (const ExplainedJob& task : tasks) {
        const Run& run = task.job.last;
        const auto peak = task_peak(run);
        const std::string code = task.code();
        JsonObject& row = rows.emplace_back();
        row.add("id", task.job.id).add("runs", task.job.earlier.size() + 1).add("asked_bytes", task_request(run));
        row.add("peak_bytes", peak ? std::optional(peak->size) : std::nullopt);
        row.add("peak_by", peak ? std::optional(task_peak_names.of(peak->by)) : std::nullopt);
        row.add("code", code.empty() ? std::nullopt : std::optional(code))
            .add("state", run.state)
            .add("exit_code", run.exit_code);
    }
    return rows;
}

} // namespace oomwhy
