#include "jobs/job_output.h"

#include "base/file.h"
#include "base/text.h"
#include "jobs/run_shape.h"
#include "logs/scan.h"
#include "model/tags.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

namespace oomwhy {
namespace {

bool is_job(const JobId& id, const Job& job) {
    return id == job.id || id == JobId{job.raw_id};
}

template <typename Test> void drop_findings(LogFindings& log, Test is_dropped) {
    log.reports.erase(std::remove_if(log.reports.begin(), log.reports.end(), is_dropped), log.reports.end());
    log.failures.erase(std::remove_if(log.failures.begin(), log.failures.end(), is_dropped), log.failures.end());
    for (auto* one : {&log.slurm_kill, &log.waiting_step}) {
        if (*one && is_dropped(**one)) one->reset();
    }
}

// Accounting can lack the run that was killed. The line that begins a retry then tells where that run ends.
LogFindings after_earlier_runs(LogFindings log, bool kills_are_earlier) {
    std::uint64_t end = kills_are_earlier && log.slurm_kill ? log.slurm_kill->line_number : 0;
    for (const LoggedReport& report : log.reports) {
        if ((kills_are_earlier && report.is_kill()) || report.code == Code::retried)
            end = std::max(end, report.line_number);
    }
    if (end > 0) drop_findings(log, [end](const auto& one) { return one.line_number <= end; });
    return log;
}

std::vector<OutputPath> places_of(const Job& writer) {
    const bool has_started = writer.last().state != RunState::pending || writer.runs.size() > 1;
    if (!writer.submission.is_batch || !has_started) return {};
    std::vector<OutputPath> places = output_paths(writer, writer.runs.size() - 1, *writer.command);
    for (OutputPath& place : places) {
        struct stat status {};
        if (place.glob.empty() || ::stat(place.path.c_str(), &status) == 0) continue;
        glob_t found{};
        ::glob(place.glob.c_str(), 0, nullptr, &found);
        if (found.gl_pathc == 1) place.path = found.gl_pathv[0];
        ::globfree(&found);
    }
    return places;
}

// A file whose name has no id may have been written by another job since. Clocks and file servers lag a little.
bool was_written_by_another(const OutputPath& place, const Run& run) {
    constexpr std::time_t lag = 60;
    struct stat status {};
    if (place.names_job || ::stat(place.path.c_str(), &status) != 0) return false;
    return (run.end && status.st_mtime > *run.end + lag) || (run.start && status.st_mtime < *run.start - lag);
}

struct PrintedPeak {
    Peak largest;
    std::uint64_t lines = 0;
};

std::map<std::string, PrintedPeak> peaks_by_step(std::string_view output, const Job& job) {
    std::map<std::string, PrintedPeak> steps;
    while (!output.empty()) {
        const std::string_view line = take_until(output, '\n');
        const auto peak = read_peak_tag(line);
        const auto named = peak ? read_named_job(line) : std::nullopt;
        if (!named || !is_job(named->id, job)) continue;
        PrintedPeak& step = steps[std::string(named->step)];
        step = {{std::max(step.largest.size, peak->size), step.largest.is_sampled || peak->is_sampled}, step.lines + 1};
    }
    return steps;
}

} // namespace

JobOutput own_output(OutputPath place, Reading<LogFindings> log, const Job& job, bool is_shared) {
    JobOutput output = {std::move(place), std::move(log), {}, is_shared};
    if (!output.log) return output;
    LogFindings& own = *output.log;
    output.has_unattributed_text = is_shared && !own.failures.empty();
    const auto is_others = [&](const auto& one) { return one.job ? !is_job(*one.job, job) : is_shared; };
    // A shell's "Killed" names no job, and goes with the kill that the log tells of.
    if (std::any_of(own.reports.begin(), own.reports.end(),
                    [&](const auto& one) { return one.is_kill() && is_others(one); })) {
        const auto is_sigkill = [](const LoggedFailure& failure) { return failure.kind.code == Code::sigkill; };
        own.failures.erase(std::remove_if(own.failures.begin(), own.failures.end(), is_sigkill), own.failures.end());
    }
    drop_findings(own, is_others);
    if (is_shared) own.reports_left_out = 0;
    output.of_last_run = job.last().was_hit() ? own : after_earlier_runs(own, job.was_hit_only_earlier());
    return output;
}

std::vector<JobOutput> OutputReader::read(const Job& job, const Job& writer) {
    std::vector<JobOutput> outputs;
    for (const OutputPath& place : places_of(writer)) {
        if (place.path == "/dev/null") {
            outputs.push_back({place, Failure{place.path, "the job discarded it"}});
        } else if (job.raw_id != writer.raw_id || place.is_shared_by_array ||
                   was_written_by_another(place, writer.last())) {
            const auto [entry, is_new] = shared_logs_.try_emplace(place.path);
            if (is_new) entry->second = scan_log_file(place.path);
            outputs.push_back(own_output(place, entry->second, job, true));
        } else {
            outputs.push_back(own_output(place, scan_log_file(place.path), job, false));
        }
    }
    return outputs;
}

std::optional<Peak> peak_printed_in(std::string_view output, const Job& job) {
    std::map<std::string, PrintedPeak> steps = peaks_by_step(output, job);
    if (steps.empty()) return std::nullopt;
    bool is_sampled = false;
    const auto most = most_at_once(job.last(), [&](const StepRow& step) -> std::optional<Bytes> {
        const PrintedPeak& printed = steps[step.name];
        is_sampled = is_sampled || printed.largest.is_sampled;
        if (printed.lines >= step.node_count) return printed.largest.size;
        // It prints nothing, and holds only what was started by logging in to the node.
        if (step.name == "extern") return step.max_rss > empty_extern_step ? *step.max_rss : Bytes();
        return std::nullopt;
    });
    return most ? std::optional(Peak{*most, is_sampled}) : std::nullopt;
}

std::optional<Peak> read_printed_peak(const Job& job) {
    // The batch step's line comes last, so a short look tells whether a long one is worth it.
    constexpr std::size_t short_look = 16U << 10U;
    constexpr std::size_t long_look = 16U << 20U;
    const std::vector<OutputPath> places = places_of(job);
    const auto end_of_output = [&](std::size_t most) {
        return places.empty() ? "" : read_part_of_file(places[0].path, FilePart::end, most).optional().value_or("");
    };
    const std::string end = end_of_output(short_look);
    if (peaks_by_step(end, job).count("batch") == 0) return std::nullopt;
    const auto peak = peak_printed_in(end, job);
    return peak || end.size() < short_look ? peak : peak_printed_in(end_of_output(long_look), job);
}

} // namespace oomwhy
