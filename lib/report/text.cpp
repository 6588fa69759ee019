#include "report/text.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "report/hints.h"
#include "report/memory_use.h"
#include "report/phrases.h"
#include "report/request_tag.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t report_budget = 1000;

struct Line {
    std::string_view label;
    std::string text; // Left out if empty.
    int importance;   // The least important go first when a report would be too long.
};
using Lines = std::vector<Line>;

std::string render(const std::string& headline, Lines lines) {
    lines.erase(std::remove_if(lines.begin(), lines.end(), [](const Line& line) { return line.text.empty(); }),
                lines.end());
    for (;;) {
        std::string text = headline;
        for (const Line& line : lines) text += format("\noomwhy:   {:<9}{}", line.label, line.text);
        if (text.size() <= report_budget || lines.empty()) return text;
        lines.erase(std::min_element(lines.begin(), lines.end(),
                                     [](const Line& a, const Line& b) { return a.importance < b.importance; }));
    }
}

std::string step_of_job(const StepIdentity& where) {
    const std::string name = printable(where.step);
    const std::string step = name.empty()          ? "a step"
                             : parse_integer(name) ? "step " + name
                                                   : format("the {} step", name);
    return step + " of " + job_phrase(where);
}

std::string limit_phrase(const FullLimit& limit) {
    return limit.size ? exact_size(*limit.size) + " memory limit" : "memory limit";
}

std::string on_node(const StepIdentity& where) {
    return where.node.empty() ? "" : " on " + printable(where.node);
}

std::string what_happened(const Kill& kill, const StepIdentity& where) {
    const std::string job = job_phrase(where);
    const std::string limit = limit_phrase(kill.limit);
    const char* probably = kill.verdict.certain ? "" : "probably ";
    switch (kill.verdict.cause) {
    case Cause::job_limit: return format("{} {}reached its {}", job, probably, limit);
    case Cause::step_limit: return format("{} {}reached its own {}", step_of_job(where), probably, limit);
    case Cause::nested_limit: return format("a cgroup inside {} {}reached its {}", step_of_job(where), probably, limit);
    case Cause::parent_limit: return format("a cgroup above {} {}reached its {}", job, probably, limit);
    case Cause::node_memory:
        if (!kill.within_allocation) return format("the node {}ran out, and {} lost a process", probably, job);
        return format("the node {}ran out; {} was {} its allocation", probably, job,
                      *kill.within_allocation ? "within" : "over");
    case Cause::numa_memory:
        return format("the NUMA nodes that some memory was bound to {}ran out, and {} lost a process", probably, job);
    default: return format("{} lost a process, and the evidence does not show why", job);
    }
}

std::string first_line(const Kill& kill, const StepIdentity& where) {
    return format("out of memory{}: {} [{}]", on_node(where), what_happened(kill, where),
                  cause_codes.of(kill.verdict.cause));
}

std::string first_line(const Stall& stall, const StepIdentity& where) {
    return format("stalled{}: {} has filled its {} and makes little progress [stalled]", on_node(where),
                  stall.at_step_limit ? step_of_job(where) : job_phrase(where), limit_phrase(stall.limit));
}

std::string first_line(const FailureAfterWarning& warned, const StepIdentity& where) {
    return format("warned{}: {} came near its {}, was sent its signal, and failed [near-limit]", on_node(where),
                  warned.at_step_limit ? step_of_job(where) : job_phrase(where), limit_phrase(warned.limit));
}

std::string first_line(const LowUlimit& low, const StepIdentity& where) {
    using Source = LowUlimit::Source;
    const char* limit = low.source == Source::data           ? "a data limit (ulimit -d)"
                        : low.source == Source::vsize_factor ? "the site's address-space limit (VSizeFactor)"
                                                             : "an address-space limit (ulimit -v)";
    const char* cure = low.source == Source::vsize_factor ? "it grows with the job's memory, so ask for more"
                                                          : "raise it where you submit, or use --propagate=NONE";
    return format("{} failed under {} of {}, below the {} allocated: {} [low-ulimit]", step_on_node(where), limit,
                  exact_size(low.limit), exact_size(low.allocated), cure);
}

std::string first_line(const FullTmpfs& tmpfs, const StepIdentity& where) {
    return format("{} ended with a bus error while the {} tmpfs {} was full: if it maps a file there, use a disk or a "
                  "larger tmpfs [tmpfs-full]",
                  step_on_node(where), rounded_size(tmpfs.size), in_quotes(tmpfs.directory, 200));
}

std::string obstacles_text(const Kill& kill) {
    std::vector<Failure> failures = kill.verdict.obstacles;
    if (failures.empty() && kill.unread_log) failures.push_back(*kill.unread_log);
    std::vector<std::string> obstacles;
    for (const Failure& failure : failures) {
        constexpr std::size_t tail = 48; // The end of a cgroup's path says the most.
        const std::string& source = failure.source;
        const std::string name = source.size() > tail ? "..." + source.substr(source.size() - tail) : source;
        obstacles.push_back(format("{}: {}", printable(name), printable(failure.reason)));
    }
    return join(obstacles, "; ");
}

std::string ruled_out_text(const Verdict& verdict) {
    std::vector<std::string> codes;
    codes.reserve(verdict.ruled_out.size());
    for (const Cause cause : verdict.ruled_out) codes.emplace_back(cause_codes.of(cause));
    return join(codes, ", ");
}

Lines details(const Kill& kill, const Explanation& explanation, const ReportStyle& style) {
    const Advice& advice = explanation.advice;
    const bool is_jobs_limit =
        kill.verdict.cause == Cause::job_limit || !advice.job.limit || advice.job.limit->is_unlimited();
    return {{"killed:", victim_phrase(kill, explanation.where), 9},
            {"during:", kill.mark ? in_quotes(*kill.mark, 130) : "", 7},
            {"history:", history_text(kill.limit, style.utf8), 4},
            {"in use:", in_use_text(kill.limit, kill.victim), 6},
            {"largest:", largest_text(kill.limit, kill.victim), 5},
            {"peak:", kill.peak ? rounded_size(*kill.peak) + " for the job, with file cache" : "", 4},
            {"node:", kill.rest_of_node ? node_text(*kill.rest_of_node) : "", 6},
            {"unread:", obstacles_text(kill), 8},
            {"not:", ruled_out_text(kill.verdict), 7},
            {"limit:",
             advice.step     ? "the step's is " + audit_phrase(*advice.step)
             : is_jobs_limit ? audit_phrase(advice.job)
                             : "the job's is " + audit_phrase(advice.job),
             8}};
}

std::string waiting_text(const Stall& stall, const StepIdentity& where) {
    const std::string share = format("{}% of the last {} s", stall.percent, stall.duration.count());
    if (stall.sign == Stall::Sign::pressure) return format("{} spent {} waiting for memory", step_phrase(where), share);
    return format("{} ran for {}, while {}", step_phrase(where), share,
                  stall.sign == Stall::Sign::throttling ? "the kernel kept holding it back"
                                                        : "it kept reading the same pages back in");
}

Lines details(const Stall& stall, const Explanation& explanation, const ReportStyle& /*style*/) {
    const Advice& advice = explanation.advice;
    const Audit& audit = advice.step ? *advice.step : advice.job;
    const bool is_throttled = stall.limit.size && audit.limit > stall.limit.size;
    const std::string limit = is_throttled ? throttle_phrase(*stall.limit.size, audit) : audit_phrase(audit);
    return {{"waiting:", stall.duration.count() > 0 ? waiting_text(stall, explanation.where) : "", 9},
            {"in use:", in_use_text(stall.limit, std::nullopt), 6},
            {"limit:", (advice.step ? "the step's is " : "") + limit, 8}};
}

Lines details(const FailureAfterWarning& /*warned*/, const Explanation& explanation, const ReportStyle& /*style*/) {
    const Advice& advice = explanation.advice;
    return {{"limit:", advice.step ? "the step's is " + audit_phrase(*advice.step) : audit_phrase(advice.job), 8}};
}

template <typename NoKill>
Lines details(const NoKill& /*failure*/, const Explanation& /*explanation*/, const ReportStyle& /*style*/) {
    return {};
}

} // namespace

std::string headline(const Explanation& explanation) {
    return "oomwhy: " +
           std::visit([&](const auto& found) { return first_line(found, explanation.where); }, explanation.finding);
}

std::string headline_with_request(const Explanation& explanation) {
    const Advice& advice = explanation.advice;
    std::string line = headline(explanation);
    if (!advice.option || !advice.next_size) return line;
    return line.insert(line.rfind(" ["), format("; try {}{}", advice.step ? "srun " : "",
                                                request_phrase({*advice.option, *advice.next_size})));
}

std::string report_text(const Explanation& explanation, const ReportStyle& style) {
    Lines lines =
        std::visit([&](const auto& found) { return details(found, explanation, style); }, explanation.finding);
    if (lines.empty()) return headline(explanation);
    const Advice& advice = explanation.advice;
    const bool has_tag = style.tags_request && !advice.step && advice.option && advice.next_size;
    const std::string tag = has_tag ? request_tag({*advice.option, *advice.next_size}) : "";
    lines.insert(lines.end(), {{"", advice.step ? "the job's is " + audit_phrase(advice.job) : "", 7},
                               {"swap:", advice.swap ? swap_phrase(*advice.swap) : "", 3},
                               {"request:", default_request_text(advice), 7},
                               {"sizing:", self_sizing_text(explanation), 6},
                               {"hint:", hint_text(explanation) + tag, 10},
                               {"help:", style.help_url, 6}});
    return render(headline(explanation), std::move(lines));
}

std::string late_details_text(const Explanation& explanation, const ReportStyle& style) {
    return report_text(explanation, style)
        .replace(0, headline(explanation).size(), "oomwhy: more on " + step_on_node(explanation.where) + ':');
}

} // namespace oomwhy
