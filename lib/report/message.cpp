#include "report/message.h"

#include "base/format.h"
#include "base/text.h"
#include "report/escape.h"
#include "report/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t report_budget = 1000;
constexpr std::size_t opening_budget = 560;

struct Line {
    std::string_view label;
    std::string text; // Left out if empty.
    int importance;   // The least important go first when a report would be too long.
};

std::string render(std::vector<Line> lines, std::size_t budget) {
    lines.erase(std::remove_if(lines.begin(), lines.end(), [](const Line& line) { return line.text.empty(); }),
                lines.end());
    for (;;) {
        std::vector<std::string> rendered;
        rendered.reserve(lines.size());
        for (const Line& line : lines) rendered.push_back(format("oomwhy:   {:<9}{}", line.label, line.text));
        if (std::string text = join(rendered, "\n"); text.size() <= budget) return text;
        lines.erase(std::min_element(lines.begin(), lines.end(),
                                     [](const Line& a, const Line& b) { return a.importance < b.importance; }));
    }
}

std::size_t left_of(std::size_t budget, std::size_t used) {
    return budget - std::min(budget, used);
}

std::string what_happened(const Incident& incident) {
    const std::string job = job_phrase(incident.where);
    const std::string name = printable(incident.where.step);
    const std::string step = name.empty()          ? "a step"
                             : parse_integer(name) ? "step " + name
                                                   : format("the {} step", name);
    const std::string limit = incident.limit ? exact_size(*incident.limit) + " memory limit" : "memory limit";
    const char* probably = incident.verdict.certain ? "" : "probably ";
    switch (incident.verdict.cause) {
    case Cause::job_limit: return format("{} {}reached its {}", job, probably, limit);
    case Cause::step_limit: return format("{} of {} {}reached its own {}", step, job, probably, limit);
    case Cause::nested_limit: return format("a cgroup inside {} of {} {}reached its {}", step, job, probably, limit);
    case Cause::parent_limit: return format("a cgroup above {} {}reached its {}", job, probably, limit);
    case Cause::node_memory:
        if (!incident.within_allocation) return format("the node {}ran out, and {} lost a process", probably, job);
        return format("the node {}ran out; {} was {} its allocation", probably, job,
                      *incident.within_allocation ? "within" : "over");
    case Cause::numa_memory:
        return format("the NUMA nodes that some memory was bound to {}ran out, and {} lost a process", probably, job);
    case Cause::undetermined: return format("{} lost a process, and the evidence does not show why", job);
    case Cause::stalled: break;
    }
    const bool own = incident.stall && incident.stall->at_step_limit;
    return format("{} has filled its {} and makes little progress", own ? step + " of " + job : job, limit);
}

std::string in_use_text(const Incident& incident) {
    if (!incident.in_use || !incident.limit) return {};
    const InUse& use = *incident.in_use;
    std::vector<std::pair<Bytes, const char*>> parts = {{use.stat.shared, "of files kept in memory"}};
    if (!use.after_kill) {
        parts.emplace_back(use.stat.anonymous, "by processes");
        if (use.stat.unwritten) parts.emplace_back(*use.stat.unwritten, "waiting to be written");
        if (use.swap) parts.emplace_back(*use.swap, "more in swap");
    }
    std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<std::string> shown;
    for (const auto& [size, what] : parts) {
        if (size >= incident.limit->percent(5)) shown.push_back(format("{} {}", rounded_size(size), what));
    }
    const bool victim_says_it = incident.victim && incident.victim->held >= use.stat.anonymous.percent(90);
    if (shown.empty() || (shown.size() == 1 && victim_says_it && parts.front().first == use.stat.anonymous)) return {};
    return join(shown, ", ") + (use.after_kill ? ", after the kill" : "");
}

std::string group_text(const ProcessGroup& group, Bytes limit) {
    const std::string name = in_quotes(group.name);
    if (group.count == 1) return format("{}, {}", name, rounded_size(group.total));
    // Pages that they share are counted in each, so a sum above the limit is no amount of memory.
    if (group.total > limit) return format("{} x {}, up to {} each", group.count, name, rounded_size(group.largest));
    return format("{} x {}, {} together", group.count, name, rounded_size(group.total));
}

std::string largest_text(const Incident& incident) {
    constexpr std::size_t most = 3;
    if (!incident.limit) return {};
    std::vector<std::string> shown;
    for (const ProcessGroup& group : incident.largest) {
        if (shown.size() == most || group.total < incident.limit->percent(10)) break;
        shown.push_back(group_text(group, *incident.limit));
    }
    const bool only_victim = shown.size() == 1 && incident.victim && incident.largest[0].count == 1 &&
                             incident.largest[0].name == incident.victim->name;
    return only_victim ? "" : join(shown, "; ");
}

std::string obstacles_text(const Verdict& verdict) {
    std::vector<std::string> obstacles;
    for (const Failure& failure : verdict.obstacles) {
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

std::string stall_text(const Incident& incident) {
    if (!incident.stall || incident.stall->duration.count() == 0) return {};
    return format("{} spent {}% of the last {} s waiting for memory", step_phrase(incident.where),
                  incident.stall->waiting_percent, incident.stall->duration.count());
}

std::string limit_text(const Incident& incident, const Advice& advice) {
    if (advice.step) return "the step's is " + audit_phrase(*advice.step);
    const Cause cause = incident.verdict.cause;
    const bool own = cause == Cause::job_limit || cause == Cause::stalled;
    return own || !advice.job.limit || advice.job.limit->is_unlimited() ? audit_phrase(advice.job)
                                                                        : "the job's is " + audit_phrase(advice.job);
}

} // namespace

std::string headline(const Incident& incident) {
    const std::string node = incident.where.node.empty() ? "" : " on " + printable(incident.where.node);
    return format("oomwhy: {}{}: {} [{}]", incident.verdict.cause == Cause::stalled ? "stalled" : "out of memory", node,
                  what_happened(incident), cause_codes.of(incident.verdict.cause));
}

std::string findings(const Incident& incident) {
    const bool stalled = incident.verdict.cause == Cause::stalled;
    return render({{"killed:", stalled ? "" : victim_phrase(incident), 9},
                   {"waiting:", stall_text(incident), 9},
                   {"during:", incident.mark ? in_quotes(*incident.mark, 130) : "", 7},
                   {"in use:", in_use_text(incident), 6},
                   {"largest:", largest_text(incident), 5},
                   {"peak:", incident.peak ? rounded_size(*incident.peak) + " for the job, with file cache" : "", 4},
                   {"unread:", obstacles_text(incident.verdict), 8},
                   {"not:", ruled_out_text(incident.verdict), 7}},
                  left_of(opening_budget, headline(incident).size()));
}

std::string conclusions(const Incident& incident, const Advice& advice, std::string_view help_url) {
    return render({{"limit:", limit_text(incident, advice), 8},
                   {"", advice.step ? "the job's is " + audit_phrase(advice.job) : "", 7},
                   {"swap:", advice.swap ? swap_phrase(*advice.swap) : "", 5},
                   {"hint:", hint_phrase(incident, advice), 9},
                   {"help:", std::string(help_url), 6}},
                  left_of(report_budget, headline(incident).size() + findings(incident).size() + 3));
}

std::string full_report(const Incident& incident, const Advice& advice, std::string_view help_url) {
    std::string report = headline(incident);
    for (const std::string& part : {findings(incident), conclusions(incident, advice, help_url)}) {
        if (!part.empty()) report += '\n' + part;
    }
    return report;
}

} // namespace oomwhy
