#include "report/phrases.h"

#include "base/format.h"
#include "report/escape.h"

namespace oomwhy {
namespace {

std::string clock_time(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    return format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

std::string allocated_size(const Audit& audit) {
    return audit.allocated == Bytes() ? "all of the node" : exact_size(audit.allocated.value_or(Bytes()));
}

std::string alloc_tres_phrase(const Audit& audit) {
    if (!audit.alloc_tres) return {};
    const std::string nodes = audit.node_count > 1 ? format(" over {} nodes", audit.node_count) : "";
    return format(" (AllocTRES mem={}{})", slurm_size(*audit.alloc_tres), nodes);
}

std::string more_memory_phrase(const Advice& advice) {
    if (advice.has_whole_node) return "use more nodes or a larger one: the job has all of this node's memory";
    if (!advice.next_request) return advice.step ? "raise the step's limit" : "ask for more memory";
    return format("try {}--{}={}", advice.step ? "srun " : "", request_options.of(advice.next_request->per),
                  slurm_size(advice.next_request->size));
}

} // namespace

std::string job_phrase(const StepIdentity& where) {
    if (!where.array_job || !where.array_task) return format("job {}", where.job);
    return format("job {}_{} (id {})", *where.array_job, *where.array_task, where.job);
}

std::string step_phrase(const StepIdentity& where) {
    return where.step.empty() ? "a step" : format("step {}.{}", where.job, printable(where.step));
}

std::string victim_phrase(const Incident& incident) {
    std::string place = step_phrase(incident.where);
    if (incident.task && incident.where.step != "batch") place = format("task {} of {}", *incident.task, place);

    std::string phrase;
    if (const auto& victim = incident.victim) {
        phrase =
            format("{} ({}{})", in_quotes(victim->name), victim->pid ? format("pid {}, ", *victim->pid) : "", place);
    } else if (incident.processes > 1U) {
        phrase = format("{} processes of {}", *incident.processes, place);
    } else {
        phrase = (incident.processes ? "a process of " : "the processes of ") + place;
    }
    if (incident.time) phrase += (incident.victim ? " at " : ", by ") + clock_time(*incident.time);
    if (incident.victim && incident.victim->held) phrase += ", holding " + rounded_size(*incident.victim->held);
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

std::string swap_phrase(const SwapAudit& swap) {
    if (swap.allowed.is_unlimited()) {
        return swap.site_percent ? "not limited, despite ConstrainSwapSpace=yes" : "not limited";
    }
    std::string allowed = format("up to {} on top of the limit", exact_size(swap.allowed));
    if (!swap.site_percent) return allowed;
    if (!swap.excessive) return format("{} (AllowedSwapSpace={:g}%)", allowed, *swap.site_percent);
    return format("{}, more than AllowedSwapSpace={:g}% gives{}", allowed, *swap.site_percent,
                  swap.known_fault ? " (a fault of Slurm 22.05 on cgroup v2)" : "");
}

std::string hint_phrase(const Incident& incident, const Advice& advice) {
    const std::string more = more_memory_phrase(advice);
    switch (advice.hint) {
    case Hint::none: break;
    case Hint::more_memory: return advice.has_whole_node ? more : "it needs more than this: " + more;
    case Hint::fewer_processes: return "run fewer at once, or " + more;
    case Hint::files_in_memory:
        return "shared memory and files in /dev/shm or a tmpfs count as memory, and can outlive the job: "
               "delete them, use a disk, or " +
               more;
    case Hint::slow_writes: return "writes outran the file system: sync more often, or " + more;
    case Hint::other_steps:
        return format("the job's other steps hold {}: run fewer steps at once, or {}",
                      incident.other_steps ? rounded_size(*incident.other_steps) : "much of it", more);
    case Hint::nested_limit:
        return "raise the limit of that cgroup (a container's?): a larger --mem will not cure this";
    case Hint::tell_administrators:
        return incident.verdict.cause == Cause::node_memory
                   ? "show this message to the administrators"
                   : "this job's request did not set that limit: show this message to the administrators";
    case Hint::resubmit:
        return "a larger --mem will not cure this: resubmit, and show this message to the administrators";
    case Hint::ask_for_what_it_uses: return "the job used more than it asked for: " + more;
    case Hint::memory_binding: return "if this job binds its memory (--mem-bind, numactl), bind it to more NUMA nodes";
    }
    return {};
}

} // namespace oomwhy
