#include "decisions/limit_audit.h"

#include "text/notes.h"

namespace oomwhy {

bool LimitAudit::covers_healthy_step() const {
    return step_.settings.audit != AuditMode::off && (step_.is_batch() || step_.where.step == "0");
}

bool LimitAudit::needs_controller() const {
    const bool needed = step_.settings.audit == AuditMode::always || !step_.allocation.release.tells_node_its_share();
    return needed && covers_healthy_step() && step_.node_index == 0;
}

void LimitAudit::add(const StepMemory& limits) {
    constexpr std::size_t most_waiting = 8;
    if (step_.settings.audit != AuditMode::off && waiting_.size() < most_waiting) waiting_.push_back(limits);
}

void LimitAudit::add_routinely(const StepMemory& limits) {
    if (covers_healthy_step()) add(limits);
}

std::vector<AuditNote> LimitAudit::check_waiting(const StepIncidents& incidents) {
    const Allocation& allocation = incidents.allocation();
    // The first node speaks of what only the controller can show.
    if (!allocation.release.tells_node_its_share() && step_.node_index != 0 && !allocation.controller) waiting_.clear();
    std::vector<AuditNote> notes;
    const auto tell = [&](bool of_step, const Audit& audit) {
        const auto note = audit_note(step_.where, of_step, audit);
        const auto key = std::to_string(audit.limit.value_or(Bytes()).count()).append(audit_names.of(audit.result));
        if (note && told_.insert(key).second)
            notes.push_back({*note, audit.result == AuditResult::mismatch ? std::optional(audit) : std::nullopt});
    };
    for (const StepMemory& memory : std::exchange(waiting_, {})) {
        const Audit job = audit_job(memory.job.limit, incidents.limits_at_start().job, allocation);
        const Audit step = audit_step(memory.step.limit, incidents.limits_at_start().step, allocation);
        const auto swap = audit_swap(memory.job, job, allocation);
        tell(false, job);
        if (step.result == AuditResult::mismatch) tell(true, step);
        if (swap && swap->excessive && told_.insert("swap").second)
            notes.push_back({swap_note(step_.where, *swap), job});
    }
    return notes;
}

} // namespace oomwhy
