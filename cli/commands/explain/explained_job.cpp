#include "commands/explain/explained_job.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {

static std::string main_code_name(const LogFindings& log) {
    const auto code = log.main_code();
    return std::string(code ? codes.of(*code) : "");
}

std::string ExplainedJob::code() const {
    if (job.last.record) return std::string(name_of(job.last.record->cause().value()));
    for (const JobOutput& output : outputs) {
        if (!output.log || !output.log->has_kill() || was_hit_only_earlier()) continue;
        // Such a line can be about anything, as when a script prints the kernel's log.
        std::string found = main_code_name(*output.log);
        if (found != "oom-killed" || (job.last.has_ended() && job.last.state != "COMPLETED" && !job.last.was_hit()))
            return found;
    }
    if (job.last.was_hit()) return std::string(name_of(Cause::undetermined));
    if (job.last.state == "COMPLETED" || !job.last.has_ended()) return {};
    std::string weakest;
    for (const JobOutput& output : outputs) {
        if (!output.log) continue;
        LogFindings log = *output.log;
        std::string found = log.has_kill() ? main_code_name(take_text_after_kills(log)) : main_code_name(log);
        if (found == "sigkill") {
            if (!state_explains_sigkill(job.last) && job.hit_run() == nullptr) weakest = found;
        } else if (!found.empty()) {
            return found;
        }
    }
    return weakest;
}

bool ExplainedJob::has_unattributed_text() const {
    return std::any_of(outputs.begin(), outputs.end(), [](const JobOutput& one) { return one.has_unattributed_text; });
}

bool ExplainedJob::has_kill_report() const {
    return std::any_of(outputs.begin(), outputs.end(),
                       [](const JobOutput& output) { return output.log && output.log->has_kill_report(); });
}

bool ExplainedJob::is_output_checked() const {
    return !outputs.empty() && std::all_of(outputs.begin(), outputs.end(),
                                           [](const JobOutput& output) { return output.log && !output.is_shared; });
}

std::string_view ExplainedJob::stuck_reason() const {
    if (has_started(job.last) || job.hit_run() == nullptr || !job.hit_run()->record) return {};
    return job.hit_run()->record->stuck;
}

const LoggedReport* ExplainedJob::retry_refusal() const {
    for (const JobOutput& output : outputs) {
        if (!output.log) continue;
        const std::vector<LoggedReport>& reports = output.log->reports;
        // Its owner may have requeued it since.
        const auto last = std::find_if(reports.rbegin(), reports.rend(), [](const LoggedReport& report) {
            return report.code == Code::not_retried || report.code == Code::retried;
        });
        if (last != reports.rend() && last->code == Code::not_retried && !was_hit_only_earlier()) return &*last;
    }
    return nullptr;
}

bool has_started(const Run& run) {
    return run.state == "RUNNING" || !run.steps.empty();
}

bool state_explains_sigkill(const Run& run) {
    return run.was_hit() || has_item("TIMEOUT,CANCELLED,PREEMPTED,NODE_FAIL,DEADLINE,REQUEUED", run.state);
}

LogFindings take_text_after_kills(LogFindings& log) {
    std::uint64_t last_kill = log.slurm_kill ? log.slurm_kill->line_number : 0;
    for (const LoggedReport& report : log.reports) {
        if (report.is_kill() || report.code == Code::retried) last_kill = std::max(last_kill, report.line_number);
    }
    LogFindings later;
    later.file = log.file;
    const auto first_later =
        std::stable_partition(log.failures.begin(), log.failures.end(),
                              [last_kill](const auto& one) { return one.line_number <= last_kill; });
    later.failures.assign(first_later, log.failures.end());
    log.failures.erase(first_later, log.failures.end());
    return later;
}

const char* sharing_phrase(const JobOutput& output) {
    return output.has_unattributed_text
               ? "other jobs write to. It has a message about memory that names no job: see `oomwhy log FILE`"
               : "other jobs write to, so only what names the job counts";
}

std::string end_phrase(const Run& run) {
    if (!run.reason.empty()) return format("{} ({})", printable(run.state), printable(run.reason, 200));
    const std::string exit = run.has_ended() ? exit_phrase(run) : "";
    return printable(run.state) + (exit.empty() ? "" : ", " + exit);
}

} // namespace oomwhy
