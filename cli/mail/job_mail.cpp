#include "mail/job_mail.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "model/comment.h"
#include "policy/sizing.h"
#include "summaries/array_summary.h"
#include "text/report.h"

#include <algorithm>
#include <thread>

namespace oomwhy {
namespace {

// From Slurm 22.05 the variables have the comment. Accounting does not have it yet.
std::vector<JobRow> rows_of_controller(const MailedRun& run) {
    const auto restarts = parse_integer<std::uint32_t>(variable("SLURM_JOB_RESTART_COUNT"));
    // A heterogeneous job gets one mail, with the variables of its first part.
    if (restarts && variable("SLURM_HET_JOB_ID").empty()) {
        JobRow row = {{run.id, run.raw_id, {}, {}, {}, {}, {}}, {}, *restarts};
        row.run.comment = variable("SLURM_JOB_COMMENT");
        return {row};
    }
    std::vector<JobRow> rows;
    for_each_queued_job({run.id}, [&](JobRow& row) {
        if (row.job.raw_id == run.raw_id || row.job.id.part) rows.push_back(std::move(row));
    });
    return rows;
}

std::string mailed_peak_text(const JobId& id, const NodePeak& peak) {
    Message message = {format("job {} peaked at {}{} on {}", id.text(), rounded_size(peak.peak.size),
                              peak.allocated ? " of its " + exact_size(*peak.allocated) : "",
                              printable(peak.where.node))};
    if (const Bytes enough = request_for_peak(peak.peak); enough * 2 <= peak.allocated)
        message.add("hint", format("--mem={} would have been enough for this run", slurm_size(enough)));
    return message_text(message);
}

std::string mailed_record_text(const JobRow& row, const MailedRun& run) {
    const JobIdentity& job = row.job;
    const auto record = read_record(row.run.comment, job.raw_id, run.has_completed);
    if (!record) return {};
    const bool is_of_earlier_run = record->run < row.restarts && !record->is_tag_alone;
    if (const NodePeak* peak = record->peak())
        return run.has_completed && !is_of_earlier_run ? mailed_peak_text(job.id, *peak) : "";
    if (!is_of_earlier_run && !(run.is_requeued && record->retry)) {
        StepIdentity where = record->where();
        std::tie(where.job, where.array_job, where.array_task) = std::tuple(job.raw_id, job.id.number, job.id.task);
        return recorded_report_text(*record, where);
    }
    // The hint of a run that has been followed by another is out of date.
    Message message = {format("run {} of job {} was short of memory on {}", record->run + 1ULL, job.id.text(),
                              printable(record->where().node)),
                       code_of(record->cause().value())};
    if (record->retry) message.add("retry", "oomwhy requeued it with " + slurm_size(*record->retry));
    if (!record->stuck.empty())
        message.add("stuck", "that could not start, for Slurm's reason " + printable(record->stuck));
    return message_text(message);
}

std::string mailed_job_text(const MailedRun& run) {
    std::vector<std::string> parts;
    for (const JobRow& row : rows_of_controller(run)) {
        if (std::string text = mailed_record_text(row, run); !text.empty()) parts.push_back(std::move(text));
    }
    if (parts.empty() && run.is_out_of_memory)
        return message_text({format("job {} ran out of memory, and its comment does not say why", run.id.text())});
    return join(parts, "\n\n");
}

// Older releases tell accounting of new jobs only every 5 s. The task with the array's own id is the last to start.
bool has_every_task(const JobHistory& history, const ArraySummary& summary, const MailedRun& run) {
    const auto is_last = [&run](const Job& task) { return task.raw_id == run.raw_id; };
    return summary.unfinished == 0 && std::any_of(history.jobs.begin(), history.jobs.end(), is_last) &&
           summary.tasks >= parse_integer(variable("SLURM_ARRAY_TASK_COUNT"));
}

// The controller has forgotten the tasks that ended early.
std::string mailed_array_text(const MailedRun& run) {
    // slurmctld queues the mail before it tells slurmdbd of the last task's end.
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    JobHistory history = {{}, {}, true};
    const std::string_view owner = variable("SLURM_JOB_USER");
    for_each_accounted_job({run.id, Detail::usage}, [&](Job& task) {
        // Ids come round again, and Slurm's user sees everybody's jobs.
        if (task.name == run.name && (owner.empty() || task.user == owner)) history.jobs.push_back(std::move(task));
    });
    if (history.jobs.empty()) return {};
    std::sort(history.jobs.begin(), history.jobs.end(),
              [](const Job& a, const Job& b) { return a.id.task < b.id.task; });
    ArraySummary summary = summarise_array(history);
    const bool has_trouble = !summary.by_code.empty() || !summary.stuck.empty();
    const bool has_figures = !summary.cured.empty() || (summary.used && !summary.used_is_max_rss);
    const bool is_whole = has_every_task(history, summary, run);
    // Why other tasks failed is in their output, which is not read.
    if (!has_trouble && !(has_figures && is_whole && summary.completed == summary.tasks)) return {};
    summary.unfinished = 0;
    summary.next = history.next_size();
    return (is_whole ? "" : "Accounting did not yet have every task's end, so this is only a part of the array.\n\n") +
           summary_text(summary, false, {""});
}

} // namespace

std::string job_mail_text(const MailedRun& run) {
    const std::string text = run.is_whole_array ? mailed_array_text(run) : mailed_job_text(run);
    return text.empty() ? "" : format("{}\n\nFor more, run this on the cluster:\noomwhy {}", text, run.id.text());
}

} // namespace oomwhy
