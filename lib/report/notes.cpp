#include "report/notes.h"

#include "base/format.h"
#include "report/escape.h"
#include "report/phrases.h"

namespace oomwhy {
namespace {

std::string step_on_node(const StepIdentity& where) {
    return format("{} on {}", step_phrase(where), printable(where.node));
}

} // namespace

std::string further_kill_note(const Incident& incident) {
    return format("oomwhy: also killed for lack of memory ({}{}): {}", incident.verdict.certain ? "" : "probably ",
                  cause_codes.of(incident.verdict.cause), victim_phrase(incident));
}

std::string total_note(const StepIdentity& where, std::uint64_t processes, bool exact) {
    return format("oomwhy: in all, {}{} processes of {} were killed for lack of memory", exact ? "" : "at least ",
                  processes, step_on_node(where));
}

std::string incomplete_note(const StepIdentity& where, std::optional<std::uint32_t> task) {
    const std::string who = task && where.step != "batch" ? format("task {} of ", *task) : "";
    return format("oomwhy: {}{} exited with 0 after one of its processes was killed: its results may be incomplete",
                  who, step_on_node(where));
}

std::string low_ulimit_note(const StepIdentity& where, Bytes address_space, Bytes allocated) {
    return format("oomwhy: {} failed under an address-space limit (ulimit -v) of {}, below the {} allocated: "
                  "raise it where you submit, or use --propagate=NONE [low-ulimit]",
                  step_on_node(where), exact_size(address_space), exact_size(allocated));
}

std::string usage_note(const StepIdentity& where, const CgroupMemory& step) {
    const std::string peak = step.peak ? format("peaked at {}, with file cache", rounded_size(*step.peak))
                                       : format("has no known peak ({})", printable(step.peak.failure().text(), 200));
    if (!step.limit) return format("oomwhy: {} {}; its limit is unknown", step_on_node(where), peak);
    return format("oomwhy: {} {}; {}", step_on_node(where), peak,
                  step.limit->is_unlimited() ? "it has no limit" : "its limit is " + exact_size(*step.limit));
}

std::optional<std::string> audit_note(const StepIdentity& where, bool of_step, const Audit& audit) {
    if (audit.result != AuditResult::mismatch && audit.result != AuditResult::not_checked) return std::nullopt;
    return format("oomwhy: the memory limit of {} on {} is {}{}", of_step ? step_phrase(where) : job_phrase(where),
                  printable(where.node), audit_phrase(audit),
                  audit.result == AuditResult::mismatch ? " [limit-mismatch]" : "");
}

std::string swap_note(const StepIdentity& where, const SwapAudit& swap) {
    return format("oomwhy: the swap of {} on {} is {} [limit-mismatch]", job_phrase(where), printable(where.node),
                  swap_phrase(swap));
}

} // namespace oomwhy
