#include "text/phrases.h"

#include "base/escape.h"
#include "base/format.h"

namespace oomwhy {
namespace {

std::string allocated_size(const Audit& audit) {
    return audit.allocated == Bytes() ? "all of the node" : exact_size(audit.allocated.value_or(Bytes()));
}

std::string alloc_tres_phrase(const Audit& audit) {
    if (!audit.alloc_tres) return {};
    const std::string nodes = audit.node_count > 1 ? format(" over {} nodes", audit.node_count) : "";
    return format(" (AllocTRES mem={}{})", slurm_size(*audit.alloc_tres), nodes);
}

} // namespace

std::string step_on_node(const StepIdentity& where) {
    return format("{} on {}", step_phrase(where), printable(where.node));
}

std::string victim_phrase(const Kill& kill, const StepIdentity& where) {
    std::string place = step_phrase(where);
    if (kill.task && where.step != "batch") place = format("task {} of {}", *kill.task, place);

    std::string phrase;
    if (const auto& victim = kill.victim) {
        phrase = format("{} ({}{})", in_quotes(victim->program.empty() ? victim->name : victim->program),
                        victim->pid ? format("pid {}, ", *victim->pid) : "", place);
    } else if (kill.processes > 1U) {
        phrase = format("{} processes of {}", *kill.processes, place);
    } else {
        phrase = (kill.processes ? "a process of " : "the processes of ") + place;
    }
    if (kill.time) phrase += (kill.victim ? " at " : ", by ") + clock_text(*kill.time);
    if (kill.victim && kill.victim->held) phrase += ", holding " + rounded_size(*kill.victim->held);
    return phrase;
}

std::string audit_phrase(const Audit& audit) {
    std::string limit = audit.limit ? exact_size(*audit.limit) : "unknown";
    if (audit.limit_at_start && !audit.limit_at_start->is_unlimited()) {
        limit += format(" (changed from {} while the job ran)", exact_size(*audit.limit_at_start));
    }
    const std::string tres = alloc_tres_phrase(audit);
    switch (audit.result) {
    case AuditResult::as_allocated: return format("{}, as allocated{}", limit, tres);
    case AuditResult::set_by_site:
        return format("{}: {} allocated {}{}", limit, allocated_size(audit),
                      audit.reason.empty() ? "and adjusted by cgroup.conf" : audit.reason, tres);
    case AuditResult::not_enforced:
        if (!audit.memory_is_allocated) return "not enforced: this site does not allocate memory to jobs";
        return audit.allocated
                   ? format("not enforced: {} was allocated{}, but no limit is set", allocated_size(audit), tres)
                   : "not enforced: no limit is set" + tres;
    case AuditResult::mismatch:
        return format("{}, but {} was allocated{} and no cgroup.conf setting explains that", limit,
                      allocated_size(audit), tres);
    case AuditResult::not_checked: break;
    }
    const std::string reason = audit.reason.empty() ? "" : format(" ({})", printable(audit.reason, 130));
    return format("{}{}, not checked against the allocation{}", limit, tres, reason);
}

std::string throttle_phrase(Bytes throttle, const Audit& audit) {
    return format("{}{}{}; past it, this site has the kernel slow a job down", exact_size(throttle),
                  audit.allocated == throttle ? ", as allocated" : "", alloc_tres_phrase(audit));
}

std::string swap_phrase(const SwapAudit& swap) {
    if (swap.allowed.is_unlimited()) {
        return swap.site_percent ? "not limited, despite ConstrainSwapSpace=yes" : "not limited";
    }
    std::string allowed = format("up to {} on top of the limit", exact_size(swap.allowed));
    if (!swap.site_percent) return allowed;
    if (!swap.excessive) return format("{} (AllowedSwapSpace={:g}%)", allowed, *swap.site_percent);
    return format("{}, more than AllowedSwapSpace={:g}% gives{}", allowed, *swap.site_percent,
                  swap.known_fault ? " (a fault of Slurm before 23.02.6 on cgroup v2)" : "");
}

std::string duration_text(std::chrono::seconds time) {
    const auto seconds = time.count();
    if (seconds < 120) return format("{} s", seconds);
    if (seconds < 7200) return format("{} min", (seconds + 30) / 60);
    const auto hours = (seconds + 1800) / 3600;
    return hours < 72 ? format("{} h", hours) : format("{} days", (hours + 12) / 24);
}

std::string date_text(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    return format("{}-{:02}-{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday);
}

std::string clock_text(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    return format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

std::string input_phrase(Bytes size) {
    if (size < Bytes::kib(10)) return count_phrase(size.count(), "byte");
    return size < Bytes::mib(1) ? format("{} KiB", size.count() >> 10U) : rounded_size(size);
}

std::string count_phrase(std::uint64_t count, std::string_view thing) {
    return format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

} // namespace oomwhy
