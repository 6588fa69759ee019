#pragma once

#include "deliver/output.h"

#include <set>

namespace oomwhy {

// Tells the administrators, once for each, of limits that disagree with the allocation.
class LimitAudit {
public:
    LimitAudit(const Step& step, Output& output, StepLimits at_start)
        : step_(step), output_(output), at_start_(std::move(at_start)) {}

    bool covers_healthy_step() const;
    // Whether the node's own figure for the allocation will not do.
    bool needs_controller() const;
    void check(const StepMemory& memory, const Allocation& allocation);

private:
    void log(bool of_step, const Audit& audit);

    const Step& step_;
    Output& output_;
    StepLimits at_start_;
    std::set<std::string> logged_;
};

} // namespace oomwhy
