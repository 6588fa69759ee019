#include "commands/explain/job_output.h"

#include "base/format.h"
#include "base/text.h"
#include "logs/scan.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

namespace oomwhy {
namespace {

// The first id after one of `leads`: "5_3" in "job 5_3 (id 8)", or "8" in "step 8.0". A step's bare number is none.
std::string_view job_named_in(std::string_view line, std::initializer_list<std::string_view> leads) {
    for (const std::string_view lead : leads) {
        for (std::size_t at = 0; (at = line.find(lead, at)) != std::string_view::npos;) {
            at += lead.size();
            const std::string_view id = line.substr(at, line.find_first_not_of("0123456789_+", at) - at);
            if (!id.empty() && (lead == "job " || starts_with(line.substr(at + id.size()), "."))) return id;
        }
    }
    return {};
}

bool is_job(std::string_view id, const Job& job) {
    return id == job.id || parse_integer<std::uint32_t>(id) == job.raw_id;
}

std::string only_match(const OutputPath& place) {
    struct stat status {};
    if (place.glob.empty() || ::stat(place.path.c_str(), &status) == 0) return place.path;
    glob_t found{};
    ::glob(place.glob.c_str(), 0, nullptr, &found);
    std::string path = found.gl_pathc == 1 ? found.gl_pathv[0] : place.path;
    ::globfree(&found);
    return path;
}

// A file whose name has no id may have been written by another job since. Clocks and file servers lag a little.
bool was_written_by_another(const OutputPath& place, const Run& run) {
    constexpr std::time_t lag = 60;
    struct stat status {};
    if (place.names_job || ::stat(place.path.c_str(), &status) != 0) return false;
    return (run.end && status.st_mtime > *run.end + lag) || (run.start && status.st_mtime < *run.start - lag);
}

} // namespace

void keep_own_findings(LogFindings& log, const Job& job, bool is_shared) {
    const auto is_others = [&](const LoggedReport& report) {
        const std::string_view id = job_named_in(report.lines.front(), {"job ", "step "});
        return id.empty() ? is_shared : !is_job(id, job);
    };
    // A shell's "Killed" names no job, and goes with the kill that the log tells of.
    const bool has_others_kill = std::any_of(log.reports.begin(), log.reports.end(), [&](const LoggedReport& report) {
        return report.is_kill() && is_others(report);
    });
    const auto is_others_text = [&](const LoggedFailure& failure) {
        if (has_others_kill && failure.kind.code == Code::sigkill) return true;
        const std::string_view id = job_named_in(failure.line, {"StepId="});
        return id.empty() ? is_shared : !is_job(id, job);
    };
    log.reports.erase(std::remove_if(log.reports.begin(), log.reports.end(), is_others), log.reports.end());
    log.failures.erase(std::remove_if(log.failures.begin(), log.failures.end(), is_others_text), log.failures.end());
    if (log.slurm_kill && is_others_text(*log.slurm_kill)) log.slurm_kill.reset();
    if (is_shared) log.reports_left_out = 0;
}

const SubmittedCommand& OutputReader::command_of(const Job& job) {
    const Submission& submission = job.submission;
    const auto [entry, is_new] =
        commands_.try_emplace(format("{}\n{}\n{}", submission.directory, submission.script, submission.line));
    if (is_new) entry->second = read_submitted_command(submission);
    return entry->second;
}

JobOutput OutputReader::read_file(OutputPath place, const Job& job, const Job& writer) {
    place.path = only_match(place);
    JobOutput output = {place, Failure{place.path, "the job discarded it"}};
    if (place.path == "/dev/null") return output;
    output.is_shared = &job != &writer || was_written_by_another(place, writer.last) || place.is_shared_by_array;
    if (output.is_shared) {
        const auto [entry, is_new] = shared_logs_.try_emplace(place.path);
        if (is_new) entry->second = scan_log_file(place.path);
        output.log = entry->second;
    } else {
        output.log = scan_log_file(place.path);
    }
    output.has_unattributed_text = output.is_shared && output.log && !output.log->failures.empty();
    if (output.log) keep_own_findings(*output.log, job, output.is_shared);
    return output;
}

std::vector<JobOutput> OutputReader::read(const Job& job, const Job& writer) {
    std::vector<JobOutput> outputs;
    const bool has_started = writer.last.state != "PENDING" || !writer.earlier.empty();
    if (!writer.submission.is_batch || !has_started) return outputs;
    const SbatchOptions none;
    for (OutputPath& place : output_paths(writer, writer.submission.output ? none : command_of(writer).all_options)) {
        outputs.push_back(read_file(std::move(place), job, writer));
    }
    return outputs;
}

} // namespace oomwhy
