// Divides a profile into stages, and finds what splitting the job would save.
#pragma once

#include "model/profile.h"

namespace oomwhy {

// The time for which a mark stood.
struct MarkSpan {
    Time from{}, to{};
    std::string text;
};
// In order, and none overlapping. A mark stands until the next one, or until its step ends.
std::vector<MarkSpan> mark_spans(const std::vector<const NodeProfile*>& nodes);

// A mark; where there is none, a step of srun's; and where there is neither, the program that was largest.
struct Stage {
    enum class Kind { mark, step, program };

    Kind kind = Kind::mark;
    std::string name; // Empty for a peak between samples that belongs to no other stage.
    std::string node;
    Time from{}, to{};
    Bytes peak = {}; // The job's on that node, or a step's own.
    std::optional<ProgramUse> largest = {};
    bool peak_is_between_samples = false;
};
constexpr Names<Stage::Kind, 3> stage_kinds = {{"mark", "step", "program"}};

// In order of their start.
std::vector<Stage> stages_on_node(const NodeProfile& node, const std::vector<MarkSpan>& marks);
std::vector<Stage> stages_of(const std::vector<NodeProfile>& nodes);
// The `most` with the highest peaks, in their order. With `one_node_each`, each only on the node where it was largest.
std::vector<Stage> largest_stages(const std::vector<Stage>& stages, std::size_t most, bool one_node_each = false);

// If the stage that sets the peak ran as a job of its own.
struct Saving {
    Stage stage;
    Bytes request_of_stage, request_of_rest; // For each node.
    int percent = 0;                         // Of memory times time, beside one job that is sized for the peak.
};
// Nothing unless that stage is short, and the job is whole: a kill hides what it needs.
std::optional<Saving> find_saving(const std::vector<NodeProfile>& nodes, const std::vector<Stage>& stages);

// From the first entry of any node to the last.
std::pair<Time, Time> time_range(const std::vector<NodeProfile>& nodes);

} // namespace oomwhy
