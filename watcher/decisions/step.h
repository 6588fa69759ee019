#pragma once

#include "calls/calls.h"
#include "messages/messages.h"

namespace oomwhy {

// The step that the watcher follows: what slurmstepd told of it, and what follows from that.
struct Step : StepStart {
    static constexpr std::uint32_t most_nodes_of_narrow_step = 8;

    std::uint32_t job_node_count = 1;
    Allocation allocation = {};
    std::vector<LowUlimit> ulimits = {}; // Those that Slurm gives the tasks, low or not.
    bool utf8 = false;                   // The job's locale.

    std::string partitions = {}, qos = {}; // As they were submitted, if either was a list.
    SizePlan plan = {};

    // The controller has the last word on the request.
    bool may_be_lowered() const {
        return plan.keys.requested && (!allocation.request || plan.keys.is_lowered(allocation.request));
    }

    // Its calls must not keep a retry waiting.
    Urgency urgency_of(Urgency usual) const { return may_retry() ? Urgency::retry : usual; }
    bool is_wide() const { return node_count > most_nodes_of_narrow_step; }
};

struct NodeSize {
    Reading<Bytes> ram, swap;
};

// Of the job's environment. Empty if it is not set.
std::string variable_of(const StepStart& start, const char* name);

Step describe_step(const StepStart& start, const NodeSize& node);

// How long this node leaves the controller to the others of a wide step.
Time turn_of_node(const Step& step);

} // namespace oomwhy
