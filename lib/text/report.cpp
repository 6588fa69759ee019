#include "text/report.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "text/hints.h"
#include "text/memory_use.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

using Lines = std::vector<Message::Detail>;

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
    return format("out of memory{}: {}", on_node(where), what_happened(kill, where));
}

std::string first_line(const Stall& stall, const StepIdentity& where) {
    return format("stalled{}: {} has filled its {} and makes little progress", on_node(where),
                  stall.at_step_limit ? step_of_job(where) : job_phrase(where), limit_phrase(stall.limit));
}

std::string first_line(const FailureAfterWarning& warned, const StepIdentity& where) {
    return format("warned{}: {} came near its {}, was sent its signal, and failed", on_node(where),
                  warned.at_step_limit ? step_of_job(where) : job_phrase(where), limit_phrase(warned.limit));
}

std::string first_line(const LowUlimit& low, const StepIdentity& where) {
    using Source = LowUlimit::Source;
    const char* limit = low.source == Source::data           ? "a data limit (ulimit -d)"
                        : low.source == Source::vsize_factor ? "the site's address-space limit (VSizeFactor)"
                                                             : "an address-space limit (ulimit -v)";
    const char* cure = low.source == Source::vsize_factor ? "it grows with the job's memory, so ask for more"
                                                          : "raise it where you submit, or use --propagate=NONE";
    return format("{} failed under {} of {}, below the {} allocated: {}", step_on_node(where), limit,
                  exact_size(low.limit), exact_size(low.allocated), cure);
}

std::string first_line(const FullTmpfs& tmpfs, const StepIdentity& where) {
    return format("{} ended with a bus error while the {} tmpfs {} was full: if it maps a file there, use a disk or a "
                  "larger tmpfs",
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
    std::vector<std::string> names;
    names.reserve(verdict.ruled_out.size());
    for (const Cause cause : verdict.ruled_out) names.emplace_back(name_of(cause));
    return join(names, ", ");
}

Lines details(const Kill& kill, const Incident& incident, const ReportStyle& style) {
    const Advice& advice = incident.advice;
    const bool is_jobs_limit =
        kill.verdict.cause == Cause::job_limit || !advice.job.limit || advice.job.limit->is_unlimited();
    return {{"killed", victim_phrase(kill, incident.where), 9},
            {"during", kill.mark ? in_quotes(*kill.mark, 130) : "", 7},
            {"history", history_text(kill.limit, style.utf8), 4},
            {"in use", in_use_text(kill.limit, kill.victim), 6},
            {"largest", largest_text(kill.limit, kill.victim), 5},
            {"peak", kill.peak ? rounded_size(*kill.peak) + " for the job, with file cache" : "", 4},
            {"node", kill.rest_of_node ? node_text(*kill.rest_of_node) : "", 6},
            {"unread", obstacles_text(kill), 8},
            {"not", ruled_out_text(kill.verdict), 7},
            {"limit",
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

Lines details(const Stall& stall, const Incident& incident, const ReportStyle& /*style*/) {
    const Advice& advice = incident.advice;
    const Audit& audit = advice.step ? *advice.step : advice.job;
    const bool is_throttled = stall.limit.size && audit.limit > stall.limit.size;
    const std::string limit = is_throttled ? throttle_phrase(*stall.limit.size, audit) : audit_phrase(audit);
    return {{"waiting", stall.duration.count() > 0 ? waiting_text(stall, incident.where) : "", 9},
            {"in use", in_use_text(stall.limit, std::nullopt), 6},
            {"limit", (advice.step ? "the step's is " : "") + limit, 8}};
}

Lines details(const FailureAfterWarning& /*warned*/, const Incident& incident, const ReportStyle& /*style*/) {
    const Advice& advice = incident.advice;
    return {{"limit", advice.step ? "the step's is " + audit_phrase(*advice.step) : audit_phrase(advice.job), 8}};
}

template <typename NoKill>
Lines details(const NoKill& /*failure*/, const Incident& /*incident*/, const ReportStyle& /*style*/) {
    return {};
}

Message first_line(const Incident& incident) {
    const auto cause = cause_of(incident.finding);
    return {std::visit([&](const auto& found) { return first_line(found, incident.where); }, incident.finding),
            cause                                                 ? code_of(*cause)
            : std::holds_alternative<LowUlimit>(incident.finding) ? Code::low_ulimit
                                                                  : Code::tmpfs_full};
}

// srun passes this much on in one piece.
std::string short_text(Message message) {
    MessageStyle style;
    style.most_bytes = 1000;
    return message_text(std::move(message), style);
}

} // namespace

Message report_of(const Incident& incident, const ReportStyle& style) {
    Message report = first_line(incident);
    report.details = std::visit([&](const auto& found) { return details(found, incident, style); }, incident.finding);
    if (report.details.empty()) return report;
    const Advice& advice = incident.advice;
    const auto request = style.tags_request ? incident.job_request() : std::nullopt;
    report.add("", advice.step ? "the job's is " + audit_phrase(advice.job) : "", 7);
    report.add("swap", advice.swap ? swap_phrase(*advice.swap) : "", 3);
    report.add("request", default_request_text(advice), 7).add("sizing", self_sizing_text(incident), 6);
    report.add("hint", hint_text(incident) + (request ? request_tag(*request) : ""), 10);
    return report.add("help", style.help_url, 6);
}

std::string headline(const Incident& incident) {
    return message_text(first_line(incident));
}

std::string headline_with_request(const Incident& incident) {
    Message line = first_line(incident);
    if (const auto request = incident.advice.next_request())
        line.headline += format("; try {}{}", incident.advice.step ? "srun " : "", request_phrase(*request));
    return message_text(line);
}

std::string report_text(const Incident& incident, const ReportStyle& style) {
    return short_text(report_of(incident, style));
}

std::string late_details_text(const Incident& incident, const ReportStyle& style) {
    return short_text({"more on " + step_on_node(incident.where) + ':', {}, report_of(incident, style).details});
}

std::string recorded_report_text(const Record& record, const StepIdentity& where) {
    Incident incident = std::get<Incident>(record.subject);
    incident.where = where;
    return record.is_tag_alone ? headline(incident) + "\noomwhy:   (its comment had no room for more)"
                               : report_text(incident);
}

} // namespace oomwhy
