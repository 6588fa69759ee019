#include "model/incident.h"

namespace oomwhy {

std::optional<Cause> cause_of(const Finding& finding) {
    if (const auto* kill = std::get_if<Kill>(&finding)) return kill->verdict.cause;
    if (std::holds_alternative<FailureAfterWarning>(finding)) return Cause::near_limit;
    return std::holds_alternative<Stall>(finding) ? std::optional(Cause::stalled) : std::nullopt;
}

const FullLimit* full_limit_of(const Finding& finding) {
    if (const auto* kill = std::get_if<Kill>(&finding)) return &kill->limit;
    if (const auto* warned = std::get_if<FailureAfterWarning>(&finding)) return &warned->limit;
    const auto* stall = std::get_if<Stall>(&finding);
    return stall != nullptr ? &stall->limit : nullptr;
}

bool is_at_step_limit(const Finding& finding) {
    if (const auto* warned = std::get_if<FailureAfterWarning>(&finding)) return warned->at_step_limit;
    const auto* stall = std::get_if<Stall>(&finding);
    return stall != nullptr ? stall->at_step_limit : cause_of(finding) == Cause::step_limit;
}

} // namespace oomwhy
