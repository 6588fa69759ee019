#include "summaries/job_summary.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "jobs/run_shape.h"
#include "jobs/verdict.h"
#include "logs/render.h"
#include "summaries/profile_summary.h"
#include "text/hints.h"
#include "text/phrases.h"
#include "text/report.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::string state_verb(const Run& run) {
    switch (run.state) {
    case RunState::completed: return "completed";
    case RunState::out_of_memory: return "ran out of memory";
    case RunState::failed:
        return run.was_short() && run.code != Code::near_limit && run.code != Code::stalled ? "ran out of memory"
                                                                                            : "failed";
    case RunState::timeout: return "reached its time limit";
    case RunState::cancelled: return run.has_started() ? "was cancelled" : "was cancelled while it waited,";
    case RunState::node_fail: return "lost its node";
    case RunState::preempted: return "was preempted";
    default: return format("ended as {}", run_state_names.of(run.state));
    }
}

// "completed on 2026-03-02, after 41 min"
std::string outcome_phrase(const Job& job) {
    const Run& run = job.last();
    const auto on = [](const char* lead, std::optional<std::time_t> time) {
        return time ? lead + date_text(*time) : "";
    };
    if (run.state == RunState::pending)
        return (job.runs.size() > 1 ? "waits to run again" : "has not started") +
               on("; it was submitted on ", job.runs[0].submit);
    if (!has_ended(run.state))
        return format("is {}{}", lower_case(run_state_names.of(run.state)), on("; it started on ", run.start));
    const bool has_time = run.has_started() && run.start && run.end >= run.start;
    return state_verb(run) + on(" on ", run.end) +
           (has_time ? ", after " + duration_text(std::chrono::seconds(*run.end - *run.start)) : "");
}

// What the headline adds to a job's end.
std::string trouble_phrase(const Job& job, const std::optional<Message>& message) {
    const Run& run = job.last();
    if (message) return ": " + message->headline;
    if (run.code == Code::stalled) return ": it stalled at its memory limit";
    if (run.code == Code::near_limit) return ": it was warned that it was near its memory limit";
    if (run.was_short()) {
        const bool is_said = run.state == RunState::out_of_memory || run.state == RunState::failed;
        return is_said ? "" : ": it lost a process for lack of memory";
    }
    const bool has_failed = has_ended(run.state) && run.state != RunState::completed && run.has_started();
    return has_failed && !run.code && !job.blocking_step && job.is_output_checked() ? ", with no sign of memory trouble"
                                                                                    : "";
}

std::string shortage_phrase(const Run& run) {
    const Incident* incident = run.incident();
    const auto had = run.memory();
    if (incident == nullptr || run.record->is_tag_alone ||
        (run.code != Code::job_limit && run.code != Code::step_limit))
        return had ? format("it had {} on {}", exact_size(*had), printable(run.nodes)) : "";
    const auto limit = full_limit_of(incident->finding)->size;
    return format("{} {}reached its {}limit on {}",
                  run.code == Code::job_limit ? "it" : "step " + printable(incident->where.step),
                  incident->kill()->verdict.certain ? "" : "probably ", limit ? exact_size(*limit) + ' ' : "",
                  printable(run.node()));
}

std::string memory_phrase(const Job& job) {
    const Run& run = job.last();
    const auto had = run.memory();
    if (run.was_short()) return shortage_phrase(run);
    if (!had || !has_ended(run.state) || !run.has_started()) return had ? "it asks for " + exact_size(*had) : "";
    const std::string of = run.node_count() > 1
                               ? format("; it had {} on {} nodes together", exact_size(*had), run.node_count())
                               : ", of " + exact_size(*had);
    if (run.peak)
        return format("{} at its peak{}{}", rounded_size(run.peak->size), run.node_count() > 1 ? " on one node" : "",
                      of);
    const RunShape shape(job, run);
    const auto used = shape.max_rss(MemoryRequest::Per::node);
    if (!used || !(job.measurement.is_peak || shape.has_enough_samples()))
        return format("it had {}; Slurm did not measure its use well enough to tell", exact_size(*had));
    const char* kind = job.measurement.is_peak ? "with file cache" : "in Slurm's samples";
    if (run.node_count() > 1)
        return format("{} in its largest task, {}{}", rounded_size(run.max_rss.value_or(Bytes())), kind, of);
    // Steps whose times touch are added up.
    return format("up to {} {}{}", rounded_size(std::min(*used, std::max(*had, run.max_rss.value_or(Bytes())))), kind,
                  of);
}

void add_current_use(Message& message, const JobSummary& summary, bool is_verbose) {
    constexpr std::size_t most_shown = 8;
    const CurrentUse& current = *summary.current;
    std::vector<MemoryUse> uses = current.uses;
    // A peak of the past comes last.
    const auto rank = [](const MemoryUse& use) { return use.of == MemoryUse::Of::largest_task ? 0 : use.fullness(); };
    std::stable_sort(uses.begin(), uses.end(),
                     [&](const MemoryUse& a, const MemoryUse& b) { return rank(a) > rank(b); });
    const char* cache = current.figure == SstatFigure::with_cache ? ", with file cache" : "";
    if (uses.empty()) message.add("memory", "its use is unknown: " + current.problem);
    for (std::size_t index = 0; index < std::min(uses.size(), most_shown); ++index)
        message.add(index == 0 ? "memory" : "", format("it {}{}", use_phrase(uses[index]), index == 0 ? cache : ""));
    if (uses.size() > most_shown) message.add("", format("{} more are less full", uses.size() - most_shown));
    if (is_verbose && !uses.empty()) message.add("figure", figure_phrase(current.figure));
    if (current.time_left) message.add("time", duration_text(*current.time_left) + " left");
    message.add("more", format("`oomwhy watch {}` follows it, with the time until the limit", summary.job.id.text()));
}

// "40M on n1: REQUEUED, after job-limit"
std::string run_phrase(const Run& run) {
    // ReqMem of an earlier run can have been overwritten with the next one's.
    const auto memory = run.has_started() || run.state == RunState::pending ? run.memory() : std::nullopt;
    std::string text = memory ? slurm_size(*memory) : "";
    if (memory && run.has_started()) text += " on " + printable(run.nodes);
    text += (text.empty() ? "" : ": ") + end_phrase(run);
    return run.code ? format("{}, after {}", text, codes.of(*run.code)) : text;
}

void add_runs(Message& message, const Job& job) {
    for (std::size_t index = 0; index < job.runs.size() && job.runs.size() > 1; ++index) {
        const Run& run = job.runs[index];
        std::string text = run_phrase(run);
        if (run.record && run.record->retry && index + 1 < job.runs.size())
            text += format("; oomwhy {} with {}", job.runs[index + 1].has_started() ? "ran it again" : "requeued it",
                           slurm_size(*run.record->retry));
        message.add(format("run {}", index + 1), text);
    }
    const Run& run = job.last();
    if (const std::string_view stuck = job.stuck_reason(); !stuck.empty()) {
        message.add("stuck", format("its larger request could not start, for Slurm's reason {}; {}", printable(stuck),
                                    has_ended(run.state) ? "it has ended without running again"
                                                         : "change the request with scontrol, or cancel it"));
    } else if (!run.reason.empty()) {
        const bool is_after_requeue = job.runs.size() > 1 && run.reason == "BeginTime";
        message.add("waits", format("for Slurm's reason {}{}", printable(run.reason, 200),
                                    is_after_requeue ? ": every requeued job waits about 2 minutes" : ""));
    }
}

void add_next(Message& message, const JobSummary& summary) {
    const Job& job = summary.job;
    const Run& run = job.last();
    const auto& next = summary.next;
    if (const auto& step = job.blocking_step) {
        const Bytes whole = next && next->request.per == MemoryRequest::Per::node
                                ? next->request.size
                                : run.memory_per_node().value_or(Bytes());
        message.add("steps",
                    format("step {} took all of the job's memory, so another had to wait: give each srun its own, as "
                           "with --mem={}M{}",
                           printable(step->name), (whole / step->steps_at_once).count() / Bytes::mib(1).count(),
                           code_tag(Code::steps_wait)));
    }
    if (next && (!run.was_short() || calls_for_more(run) || !summary.reruns.empty())) {
        const bool replaces = job.asked && job.asked->per != next->request.per &&
                              (job.asked->size > Bytes() || (run.record && run.incident()->advice.replaces_per_cpu));
        message.add("next", format("{}{} ({})", request_phrase(next->request),
                                   replaces ? format(", in place of --{}", request_options.of(job.asked->per)) : "",
                                   size_reason(*next)));
    } else if (run.record && !run.record->is_tag_alone) {
        message.add("next", hint_text(*run.incident()));
    }
}

// Its other messages about memory, and what could not be read.
void add_outputs(Message& message, const Job& job, bool is_verbose) {
    const Run& run = job.last();
    // Some failures show only in the output.
    const bool matters =
        is_verbose || (has_ended(run.state) && run.state != RunState::completed && run.has_started() && !run.record);
    for (const JobOutput& output : job.outputs) {
        for (const LoggedFailure& failure : output.of_last_run.failures) {
            if (failure.kind.code == run.code || failure.kind.code == Code::sigkill || failure.is_kill()) continue;
            message.add("also",
                        format("{}, in {}{}", failure_message({}, failure, {}).headline,
                               log_place(output.of_last_run, failure.line_number), code_tag(failure.kind.code)));
        }
        if (!output.is_checked() && matters) message.add("output", unchecked_phrase(output));
        if (output.is_checked() && is_verbose)
            message.add("output", printable(output.place.path, longest_path) + " was read");
    }
    if (matters && !job.submission.is_batch && !job.id.part && !run.code)
        message.add("output",
                    "not checked, since it ran no batch script: if you saved it, give that file to `oomwhy log`");
}

std::string slurm_facts(const Run& run) {
    std::vector<std::string> facts = {end_phrase(run)};
    if (!run.requested_memory.empty()) facts.push_back("ReqMem " + printable(run.requested_memory));
    if (run.max_rss > Bytes()) facts.push_back("MaxRSS " + rounded_size(*run.max_rss));
    if (!run.oom_steps.empty()) facts.push_back("OUT_OF_MEMORY in step " + printable(join(run.oom_steps, ", ")));
    return join(facts, ", ");
}

Message answer_of(const JobSummary& summary, bool is_verbose) {
    const Job& job = summary.job;
    const Run& run = job.last();
    const auto failure = deciding_message(job);
    Message message = {
        format("job {} {} {}{}", job.id.text(), name_and_owner(job), outcome_phrase(job), trouble_phrase(job, failure)),
        run.code};
    if (failure) message.details = failure->details;
    if (summary.current) add_current_use(message, summary, is_verbose);
    if (!summary.current && !failure) message.add("memory", memory_phrase(job));
    if (run.state == RunState::failed && !run.was_short() && job.runs.size() == 1) message.add("end", exit_phrase(run));
    if (job.runs[0].has_started() && RunShape(job, job.runs[0]).owners_request())
        message.add("size", format("{}oomwhy's choice, in place of {}", job.runs.size() > 1 ? "its first was " : "",
                                   request_phrase(job.size_keys.requested.value())));
    add_runs(message, job);
    for (const Job* later : summary.reruns)
        message.add("later",
                    format("job {} has the same command, with {}", later->id.text(), run_phrase(later->last())));
    add_next(message, summary);
    if (run.code == Code::undetermined && !run.record) {
        message.add(
            "why",
            summary.accounting_keeps_comments
                ? "Slurm saw the kill, but oomwhy's reason is not in the job's comment: that was off, full or edited"
                : "Slurm saw the kill, but this cluster's accounting keeps no comments, where oomwhy's reason was");
    }
    add_outputs(message, job, is_verbose);
    if (!is_verbose) return message;
    for (const std::string& line : summary.next ? size_method(*summary.next) : std::vector<std::string>())
        message.add("method", line);
    return message.add("Slurm", slurm_facts(run));
}

// The printed report has more than the record, such as the mark, so it is shown in the record's place.
std::vector<std::string> reports_of(const Job& job, bool is_of_all_runs, const MessageStyle& style) {
    const Run* hit = is_of_all_runs ? job.hit_run() : &job.last();
    bool needs_record = hit != nullptr && hit->record;
    std::vector<std::string> parts;
    for (const JobOutput& output : job.outputs) {
        const LogFindings& log = is_of_all_runs && output.log ? *output.log : output.of_last_run;
        if (log.reports.empty()) continue;
        std::vector<std::string> lines = {
            message_text({format("From {}:", log_place(log, log.reports[0].line_number))}, style)};
        for (const LoggedReport& report : log.reports) {
            lines.push_back(quoted_report(report));
            needs_record = needs_record && (report.code != hit->code || report.lines.size() == 1);
        }
        if (log.reports_left_out > 0) lines.push_back(format("and {} more", log.reports_left_out));
        parts.push_back(join(lines, "\n"));
    }
    if (!needs_record) return parts;
    StepIdentity where = hit->record->where();
    std::tie(where.job, where.array_job, where.array_task) = std::tuple(job.raw_id, job.id.number, job.id.task);
    parts.push_back("From its comment:\n" + recorded_report_text(*hit->record, where));
    return parts;
}

} // namespace

JobSummary summarise_job(const JobHistory& history) {
    JobSummary summary = {history.jobs.back()};
    const Run& run = summary.job.last();
    for (const OtherSubmission& other : history.others) {
        if (other.relation == OtherSubmission::Relation::rerun) summary.reruns.push_back(&other.jobs.back());
    }
    if (run.state == RunState::completed || run.was_short()) summary.next = history.next_size();
    summary.rerun = plan_rerun(history);
    return summary;
}

std::string summary_text(const JobSummary& summary, bool is_verbose, const MessageStyle& style) {
    std::vector<std::string> parts = {message_text(answer_of(summary, is_verbose), style)};
    if (std::string drawing = recorded_drawing(summary.job, style, summary.utf8); !drawing.empty())
        parts.push_back(std::move(drawing));
    // The hint of a run that has been followed by another is out of date.
    if (is_verbose || (summary.job.last().code && summary.reruns.empty())) {
        for (std::string& report : reports_of(summary.job, is_verbose, style)) parts.push_back(std::move(report));
    }
    if (summary.rerun) parts.push_back(rerun_text(*summary.rerun, style));
    return join(parts, "\n\n");
}

} // namespace oomwhy
