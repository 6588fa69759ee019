#pragma once

#include "decisions/incidents.h"

namespace oomwhy {

struct AuditNote {
    std::string text;
    std::optional<Audit> mismatch; // Otherwise a limit could not be checked.
};

// What the administrators are told, once for each, of limits that disagree with the allocation.
class LimitAudit {
public:
    explicit LimitAudit(const Step& step) : step_(step) {}

    // Whether the node's own figure for the allocation will not do.
    bool needs_controller() const;
    // Limits wait until the controller has answered, if it is being asked.
    void add(const StepMemory& limits);
    // The same at a step's start and end, where one step of each job is enough.
    void add_routinely(const StepMemory& limits);
    std::vector<AuditNote> check_waiting(const StepIncidents& incidents);

private:
    bool covers_healthy_step() const;

    const Step& step_;
    std::vector<StepMemory> waiting_;
    std::set<std::string> told_;
};

} // namespace oomwhy
