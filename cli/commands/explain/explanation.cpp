#include "commands/explain/explanation.h"

#include "base/format.h"
#include "commands/job_json.h"
#include "log/render.h"
#include "report/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t longest_path = 4096;

std::string labelled(std::string_view label, std::string_view text) {
    return format("oomwhy:   {:<9}{}", format("{}:", label), text);
}

bool has_kill_report(const ExplainedJob& explained) {
    return std::any_of(explained.outputs.begin(), explained.outputs.end(),
                       [](const JobOutput& output) { return output.log && output.log->has_kill_report(); });
}

LogContext context_of(const ExplainedJob& explained) {
    const Run& run = explained.job.last;
    return {run.memory_per_node(), run.state == "COMPLETED", run.had_kill() || has_kill_report(explained)};
}

std::string request_phrase(const Run& run) {
    // ReqMem of an earlier run can have been overwritten with the next one's.
    const auto memory = parse_tres_memory(run.alloc_tres);
    if (memory) return slurm_size(*memory);
    return run.state == "PENDING" ? printable(run.requested_memory) : "";
}

std::string run_phrase(const Run& run) {
    std::vector<std::string> facts;
    if (const std::string request = request_phrase(run); !request.empty()) facts.push_back(request);
    if (!run.nodes.empty() && run.state != "PENDING") facts.push_back("on " + printable(run.nodes));
    std::string text = (facts.empty() ? "" : join(facts, " ") + ": ") + end_phrase(run);
    if (!run.record) return run.oom_steps.empty() ? text : text + ", with a step OUT_OF_MEMORY";
    text += format(", after {}", cause_codes.of(run.record->cause));
    const std::string_view next = run.record->field("retry");
    return next.empty() ? text : format("{}; oomwhy ran it again with {}", text, printable(next));
}

void add_runs(const Job& job, std::vector<std::string>& lines) {
    if (job.earlier.empty()) return;
    lines.push_back(
        format("oomwhy: {} was requeued, and has {} runs", job_phrase(job.identity(job.last)), job.earlier.size() + 1));
    for (std::size_t number = 0; number <= job.earlier.size(); ++number) {
        const Run& run = number < job.earlier.size() ? job.earlier[number] : job.last;
        lines.push_back(labelled(format("run {}", number + 1), run_phrase(run)));
    }
}

// Where the cgroup stayed full, the printed report can lack what the record has.
void complete_from_record(LoggedReport& report, std::string_view recorded) {
    while (!recorded.empty()) {
        const std::string_view line = take_until(recorded, '\n');
        for (const std::string_view label : {"oomwhy:   limit:", "oomwhy:   hint:"}) {
            const auto has_label = [label](std::string_view text) { return starts_with(text, label); };
            if (has_label(line) && std::none_of(report.lines.begin(), report.lines.end(), has_label)) {
                report.lines.emplace_back(line);
            }
        }
    }
}

// The printed report has more than the record, such as the mark, so it is shown in the record's place.
// Returns the record's own text if no output has that report.
std::string merge_record(const Job& job, std::vector<JobOutput>& outputs) {
    const Run* run = job.hit_run();
    if (run == nullptr || !run->record) return {};
    std::string recorded = report_from_record(*run->record, job.identity(*run));
    for (JobOutput& output : outputs) {
        if (!output.log) continue;
        std::vector<LoggedReport>& reports = (*output.log).reports;
        const auto same = std::find_if(reports.rbegin(), reports.rend(), [run](const LoggedReport& report) {
            return report.code == cause_codes.of(run->record->cause) && report.lines.size() > 1;
        });
        if (same == reports.rend()) continue;
        complete_from_record(*same, recorded);
        return {};
    }
    return recorded;
}

std::string output_phrase(const JobOutput& output) {
    std::string path = printable(output.place.path, longest_path);
    if (output.log && !output.is_shared) return path;
    if (output.log) return format("{}, which {}", path, sharing_phrase(output));
    return format("{} was not read: {}{}", path, output.log.failure().reason,
                  output.place.is_guess && output.log.failure().error == ENOENT
                      ? ". Slurm no longer has the name, so if it is another, try `oomwhy log FILE`"
                      : "");
}

std::string slurm_facts(const Run& run) {
    std::vector<std::string> facts = {end_phrase(run)};
    if (!run.requested_memory.empty()) facts.push_back("ReqMem " + printable(run.requested_memory));
    if (run.max_rss > Bytes()) facts.push_back("MaxRSS " + rounded_size(*run.max_rss));
    if (!run.oom_steps.empty()) facts.push_back("OUT_OF_MEMORY in step " + printable(join(run.oom_steps, ", ")));
    return join(facts, ", ");
}

std::string checked_phrase(const ExplainedJob& explained, bool comments_are_lost) {
    const auto read = std::count_if(explained.outputs.begin(), explained.outputs.end(),
                                    [](const JobOutput& output) { return output.log && !output.is_shared; });
    const bool read_all = read > 0 && static_cast<std::size_t>(read) == explained.outputs.size();
    return format("{}, and no step is OUT_OF_MEMORY; {}",
                  comments_are_lost ? "accounting keeps no comments here" : "its comment has no record of a kill",
                  read_all   ? "its output has no message about memory that oomwhy knows"
                  : read > 0 ? "only a part of its output was checked"
                             : "its output was not checked");
}

// For a job whose record tells nothing.
void add_without_record(const ExplainedJob& explained, bool has_findings, bool comments_are_lost,
                        std::vector<std::string>& lines) {
    const Job& job = explained.job;
    const std::string name = job.task_count() > 1 ? "job " + printable(job.id) : job_phrase(job.identity(job.last));
    if (job.hit_run() != nullptr) {
        lines.push_back(
            format("oomwhy: {} had a kill for lack of memory, and has no record of why [undetermined]", name));
        lines.push_back(labelled(
            "why",
            comments_are_lost
                ? "this cluster's accounting keeps no comments (AccountingStoreFlags=job_comment)"
                : "the plugin or its comment was off, the comment was full or edited, or slurmctld did not take it"));
    } else if (job.last.state == "PENDING" && job.earlier.empty()) {
        lines.push_back(format("oomwhy: {} has not started", name));
    } else if (!has_findings) {
        lines.push_back(format("oomwhy: {} has no record{}", name,
                               explained.has_unattributed_text() ? "" : ", and shows no sign of memory trouble"));
        lines.push_back(labelled("checked", checked_phrase(explained, comments_are_lost)));
    } else {
        lines.push_back(format("oomwhy: {} has no record of a kill; this is from its output", name));
    }
}

JsonObject run_json(const Run& run) {
    JsonObject json;
    json.add("state", run.state)
        .add("exit_code", run.exit_code)
        .add("allocated_bytes", parse_tres_memory(run.alloc_tres));
    json.add("max_rss_bytes", run.max_rss).add("start", run.start).add("end", run.end);
    return add_outcome(json, run);
}

JsonObject output_json(const JobOutput& output, const LogContext& context) {
    JsonObject json = output.log ? log_json(*output.log, context) : JsonObject().add("file", output.place.path);
    json.add("error", output.log ? std::nullopt : std::optional(output.log.failure().reason));
    return json.add("shared", output.is_shared).add("guessed", output.place.is_guess);
}

} // namespace

std::string ExplainedJob::code() const {
    if (job.last.record) return std::string(cause_codes.of(job.last.record->cause));
    // With --open-mode=append, an earlier run's kill is still in the file.
    const bool earlier_run_explains = job.hit_run() != nullptr && !job.last.was_hit();
    for (const JobOutput& output : outputs) {
        if (output.log && output.log->has_kill() && !earlier_run_explains) return output.log->main_code();
    }
    if (job.last.was_hit()) return std::string(cause_codes.of(Cause::undetermined));
    if (job.last.state == "COMPLETED" || !job.last.has_ended()) return {};
    for (const JobOutput& output : outputs) {
        if (output.log && !output.log->has_kill() && !output.log->main_code().empty()) return output.log->main_code();
    }
    return {};
}

const char* sharing_phrase(const JobOutput& output) {
    return output.has_unattributed_text
               ? "other jobs write to. It has a message about memory that names no job: see `oomwhy log FILE`"
               : "other jobs write to, so only what names the job counts";
}

bool ExplainedJob::has_unattributed_text() const {
    return std::any_of(outputs.begin(), outputs.end(), [](const JobOutput& one) { return one.has_unattributed_text; });
}

std::string end_phrase(const Run& run) {
    const std::string exit = run.has_ended() ? exit_phrase(run) : "";
    return printable(run.state) + (exit.empty() ? "" : ", " + exit);
}

std::string explanation_text(const ExplainedJob& explained, bool comments_are_lost) {
    const Job& job = explained.job;
    std::vector<JobOutput> outputs = explained.outputs;
    std::vector<std::string> lines;
    add_runs(job, lines);
    const std::string recorded = merge_record(job, outputs);
    if (!recorded.empty()) lines.push_back(recorded);
    if (!recorded.empty() && job.hit_run() != &job.last) {
        lines.push_back(labelled("when", format("in run {}, not in the last", job.hit_run() - job.earlier.data() + 1)));
    }

    const LogContext context = context_of(explained);
    const bool has_report = has_kill_report(explained);
    const bool has_record = job.hit_run() != nullptr && job.hit_run()->record;
    std::vector<std::string> found;
    for (const JobOutput& output : outputs) {
        if (output.log && !output.log->empty()) found.push_back(log_text(*output.log, context));
    }
    found.erase(std::remove(found.begin(), found.end(), ""), found.end());
    if (!has_record && !has_report) add_without_record(explained, !found.empty(), comments_are_lost, lines);
    lines.insert(lines.end(), found.begin(), found.end());

    for (const JobOutput& output : outputs) {
        if (!output.log || output.log->empty() || output.is_shared)
            lines.push_back(labelled("output", output_phrase(output)));
    }
    if (!job.submission.is_batch && job.last.state != "PENDING" && !contains(job.id, "+")) {
        lines.push_back(labelled("output", "Slurm names no file, since it ran no batch script: try `oomwhy log FILE`"));
    }
    lines.push_back(has_record ? labelled("state", end_phrase(job.last)) : labelled("Slurm", slurm_facts(job.last)));
    return join(lines, "\n");
}

JsonObject explanation_json(const ExplainedJob& explained, bool comments_are_lost) {
    const Job& job = explained.job;
    std::vector<JsonObject> runs;
    runs.reserve(job.earlier.size() + 1);
    for (const Run& run : job.earlier) runs.push_back(run_json(run));
    runs.push_back(run_json(job.last));
    std::vector<JsonObject> outputs;
    outputs.reserve(explained.outputs.size());
    for (const JobOutput& output : explained.outputs) outputs.push_back(output_json(output, context_of(explained)));
    const std::string code = explained.code();
    return to_json(job, job.last)
        .add("code", code.empty() ? std::nullopt : std::optional(code))
        .add("exit_code", job.last.exit_code)
        .add("runs", runs)
        .add("outputs", outputs)
        .add("text", explanation_text(explained, comments_are_lost));
}

} // namespace oomwhy
