#include "commands/explain/explanation.h"

#include "base/format.h"
#include "commands/job_json.h"
#include "logs/render.h"
#include "text/phrases.h"
#include "text/report.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t longest_path = 4096;

LogContext log_context(const ExplainedJob& explained, const ExplanationContext& context) {
    const Run& run = explained.job.last;
    LogContext log;
    log.allocation = run.memory_per_node();
    log.succeeded = run.state == "COMPLETED";
    log.kill_is_explained = run.had_kill() || explained.has_kill_report();
    log.state_explains_sigkill = state_explains_sigkill(run) || explained.job.hit_run() != nullptr;
    log.largest_node = context.largest_node;
    return log;
}

// What an earlier run's kill outranks ends with that run.
std::vector<std::string> texts_of_outputs(std::vector<JobOutput> outputs, const ExplainedJob& explained,
                                          const ExplanationContext& context) {
    std::vector<std::string> texts;
    for (JobOutput& output : outputs) {
        if (!output.log || output.log->empty()) continue;
        LogContext log = log_context(explained, context);
        const LogFindings later = explained.was_hit_only_earlier() ? take_text_after_kills(*output.log) : LogFindings();
        texts.push_back(log_text(*output.log, log));
        log.kill_is_explained = false;
        texts.push_back(log_text(later, log));
    }
    texts.erase(std::remove(texts.begin(), texts.end(), ""), texts.end());
    return texts;
}

std::string allocation_phrase(const Run& run) {
    // ReqMem of an earlier run can have been overwritten with the next one's.
    const auto memory = tres_memory(run.alloc_tres);
    if (memory) return slurm_size(*memory);
    return run.state == "PENDING" ? printable(run.requested_memory) : "";
}

std::string run_phrase(const Run& run, bool next_has_started) {
    std::vector<std::string> facts;
    if (const std::string request = allocation_phrase(run); !request.empty()) facts.push_back(request);
    if (!run.nodes.empty() && run.state != "PENDING") facts.push_back("on " + printable(run.nodes));
    std::string text = (facts.empty() ? "" : join(facts, " ") + ": ") + end_phrase(run);
    if (!run.record) return run.oom_steps.empty() ? text : text + ", with a step OUT_OF_MEMORY";
    text += format(", after {}", name_of(run.record->cause().value()));
    const std::string next = run.record->retry ? slurm_size(*run.record->retry) : "";
    return next.empty() ? text
                        : format("{}; oomwhy {} with {}", text, next_has_started ? "ran it again" : "requeued it",
                                 printable(next));
}

void add_runs(const Job& job, std::vector<std::string>& lines) {
    if (job.earlier.empty()) return;
    lines.push_back(
        format("oomwhy: {} was requeued, and has {} runs", job_phrase(job.identity(job.last)), job.earlier.size() + 1));
    for (std::size_t number = 0; number <= job.earlier.size(); ++number) {
        const Run& run = number < job.earlier.size() ? job.earlier[number] : job.last;
        lines.push_back(labelled(format("run {}", number + 1),
                                 run_phrase(run, number + 1 < job.earlier.size() || has_started(job.last))));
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
    std::string recorded = recorded_report_text(*run->record, job.identity(*run));
    for (JobOutput& output : outputs) {
        if (!output.log) continue;
        std::vector<LoggedReport>& reports = (*output.log).reports;
        const auto same = std::find_if(reports.rbegin(), reports.rend(), [run](const LoggedReport& report) {
            return report.code == code_of(run->record->cause().value()) && report.lines.size() > 1;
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
    const bool read_some = std::any_of(explained.outputs.begin(), explained.outputs.end(),
                                       [](const JobOutput& output) { return output.log && !output.is_shared; });
    return format("{}, and no step is OUT_OF_MEMORY; {}",
                  comments_are_lost ? "accounting keeps no comments here" : "its comment has no record of a kill",
                  explained.is_output_checked() ? "its output has no message about memory that oomwhy knows"
                  : read_some                   ? "only a part of its output was checked"
                                                : "its output was not checked");
}

// A request that is refused, or a full heap, shows only in the output.
std::string headline_without_findings(const ExplainedJob& explained, const std::string& name) {
    const bool completed = explained.job.last.state == "COMPLETED";
    if (explained.is_output_checked()) {
        return format("oomwhy: {} {}, and shows no sign of memory trouble", name,
                      completed ? "completed" : "has no record");
    }
    return format("oomwhy: cannot tell whether {} had memory trouble: it {} no record of a kill, but its output could "
                  "not be checked",
                  name, completed ? "completed with" : "has");
}

void add_current_use(const Job& job, const CurrentUse& current, std::vector<std::string>& lines) {
    constexpr std::size_t most_shown = 8;
    const std::string name = job_phrase(job.identity(job.last));
    std::vector<MemoryUse> uses = current.uses;
    if (uses.empty()) {
        const std::string size = allocation_phrase(job.last);
        lines.push_back(format("oomwhy: {} is running{}, but its use is unknown: {}", name,
                               size.empty() ? "" : " with " + size, current.problem));
    } else {
        std::stable_sort(uses.begin(), uses.end(),
                         [](const MemoryUse& a, const MemoryUse& b) { return fullness(a) > fullness(b); });
        const auto first = std::find_if(uses.begin(), uses.end(),
                                        [](const MemoryUse& use) { return use.of != MemoryUse::Of::largest_task; });
        std::rotate(uses.begin(), first, first + 1); // A peak of the past is no headline.
        lines.push_back(format("oomwhy: {} is running, and {}", name, use_phrase(uses[0])));
        for (std::size_t index = 1; index < std::min(uses.size(), most_shown); ++index) {
            lines.push_back(labelled("also", "it " + use_phrase(uses[index])));
        }
        if (uses.size() > most_shown)
            lines.push_back(labelled("also", format("{} more that are less full", uses.size() - most_shown)));
        lines.push_back(labelled("figure", figure_phrase(current.figure)));
    }
    if (current.time_left) lines.push_back(labelled("time", format("{} left", time_phrase(*current.time_left))));
    lines.push_back(
        labelled("trend", format("`oomwhy watch {}` follows it, with the time until the limit", printable(job.id))));
}

// Of a job that oomwhy requeued, and that has not run since.
void add_wait(const ExplainedJob& explained, std::vector<std::string>& lines) {
    const Run& run = explained.job.last;
    if (const std::string_view stuck = explained.stuck_reason(); !stuck.empty()) {
        lines.push_back(
            labelled("stuck", format("its larger request could not start, for Slurm's reason {}; {}", printable(stuck),
                                     run.has_ended() ? "it has ended without running again"
                                                     : "change the request with scontrol, or cancel it")));
    } else if (run.state == "PENDING" && !explained.job.earlier.empty() && !run.reason.empty()) {
        lines.push_back(labelled(
            "waits", format("its next run has not started, for Slurm's reason {}{}", printable(run.reason, 200),
                            run.reason == "BeginTime" ? ": every requeued job waits about 2 minutes" : "")));
    }
}

// For a job whose record tells nothing.
void add_without_record(const ExplainedJob& explained, bool has_findings, const ExplanationContext& context,
                        std::vector<std::string>& lines) {
    const Job& job = explained.job;
    const std::string name = job.task_count() > 1 ? "job " + printable(job.id) : job_phrase(job.identity(job.last));
    if (job.hit_run() != nullptr) {
        lines.push_back(
            format("oomwhy: {} had a kill for lack of memory, and has no record of why [undetermined]", name));
        lines.push_back(labelled(
            "why",
            context.comments_are_lost
                ? "this cluster's accounting keeps no comments (AccountingStoreFlags=job_comment)"
                : "the plugin or its comment was off, the comment was full or edited, or slurmctld did not take it"));
    } else if (job.last.state == "PENDING" && job.earlier.empty()) {
        lines.push_back(format("oomwhy: {} has not started", name));
    } else if (!has_findings) {
        if (!context.current) lines.push_back(headline_without_findings(explained, name));
        lines.push_back(labelled("checked", checked_phrase(explained, context.comments_are_lost)));
    } else {
        lines.push_back(format("oomwhy: {} has no record of a kill; this is from its output", name));
    }
}

JsonObject run_json(const Run& run) {
    JsonObject json;
    json.add("state", run.state).add("exit_code", run.exit_code).add("allocated_bytes", tres_memory(run.alloc_tres));
    json.add("max_rss_bytes", run.max_rss).add("start", run.start).add("end", run.end);
    return add_outcome(json, run);
}

JsonObject current_json(const CurrentUse& current) {
    std::vector<JsonObject> uses;
    uses.reserve(current.uses.size());
    for (const MemoryUse& use : current.uses) uses.push_back(use_json(use));
    JsonObject json;
    json.add("seconds_left", current.time_left ? std::optional(current.time_left->count()) : std::nullopt);
    json.add("figure", figure_names.of(current.figure)).add("uses", uses);
    return json.add("error", current.problem.empty() ? std::nullopt : std::optional(current.problem));
}

JsonObject output_json(const JobOutput& output, const LogContext& context) {
    JsonObject json = output.log ? log_json(*output.log, context) : JsonObject().add("file", output.place.path);
    json.add("error", output.log ? std::nullopt : std::optional(output.log.failure().reason));
    return json.add("shared", output.is_shared).add("guessed", output.place.is_guess);
}

} // namespace

std::string labelled(std::string_view label, std::string_view text) {
    return format("oomwhy:   {:<9}{}", format("{}:", label), text);
}

JsonObject advised_json(const AdvisedRequest& advised) {
    return JsonObject()
        .add("option", advised.option.name)
        .add("bytes", advised.option.size)
        .add("reason", advised.reason);
}

std::string explanation_text(const ExplainedJob& explained, const ExplanationContext& context) {
    const Job& job = explained.job;
    std::vector<JobOutput> outputs = explained.outputs;
    std::vector<std::string> lines;
    if (context.current) add_current_use(job, *context.current, lines);
    add_runs(job, lines);
    add_wait(explained, lines);
    const std::string recorded = merge_record(job, outputs);
    if (!recorded.empty()) lines.push_back(recorded);
    if (!recorded.empty() && job.hit_run() != &job.last) {
        lines.push_back(labelled("when", format("in run {}, not in the last", job.hit_run() - job.earlier.data() + 1)));
    }

    const bool has_record = job.hit_run() != nullptr && job.hit_run()->record;
    const std::vector<std::string> found = texts_of_outputs(outputs, explained, context);
    if (!has_record && !explained.has_kill_report()) add_without_record(explained, !found.empty(), context, lines);
    lines.insert(lines.end(), found.begin(), found.end());

    for (const JobOutput& output : outputs) {
        if (!output.log || output.log->empty() || output.is_shared)
            lines.push_back(labelled("output", output_phrase(output)));
    }
    if (!job.submission.is_batch && job.last.state != "PENDING" && !contains(job.id, "+")) {
        lines.push_back(labelled("output", "Slurm names no file, since it ran no batch script: try `oomwhy log FILE`"));
    }
    lines.push_back(has_record ? labelled("state", end_phrase(job.last)) : labelled("Slurm", slurm_facts(job.last)));
    if (context.next) {
        lines.push_back(labelled("used", context.next->reason));
        const std::string notes = join(context.next->notes, "; ");
        lines.push_back(labelled("next", format("ask for {}{}", option_phrase(context.next->option),
                                                notes.empty() ? "" : format(" ({})", notes))));
    }
    if (context.rerun) lines.push_back(labelled("rerun", rerun_phrase(*context.rerun)));
    return join(lines, "\n");
}

JsonObject explanation_json(const ExplainedJob& explained, const ExplanationContext& context) {
    const Job& job = explained.job;
    std::vector<JsonObject> runs;
    runs.reserve(job.earlier.size() + 1);
    for (const Run& run : job.earlier) runs.push_back(run_json(run));
    runs.push_back(run_json(job.last));
    std::vector<JsonObject> outputs;
    outputs.reserve(explained.outputs.size());
    for (const JobOutput& output : explained.outputs)
        outputs.push_back(output_json(output, log_context(explained, context)));
    const std::string code = explained.code();
    return to_json(job, job.last)
        .add("code", code.empty() ? std::nullopt : std::optional(code))
        .add("exit_code", job.last.exit_code)
        .add("reason", job.last.reason.empty() ? std::nullopt : std::optional(job.last.reason))
        .add("runs", runs)
        .add("outputs", outputs)
        .add("running", context.current ? std::optional(current_json(*context.current)) : std::nullopt)
        .add("next", context.next ? std::optional(advised_json(*context.next)) : std::nullopt)
        .add("rerun", context.rerun ? std::optional(rerun_json(*context.rerun)) : std::nullopt)
        .add("text", explanation_text(explained, context));
}

} // namespace oomwhy
