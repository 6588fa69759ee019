#include "following/room.h"

#include <algorithm>
#include <map>

namespace oomwhy {

Bytes most_held_on_node(const std::vector<RunningStep>& running, const std::vector<StepRow>& accounted) {
    std::map<std::string, Bytes> by_node;
    Bytes on_any_node;
    const auto add = [&](const std::string& nodes, Bytes size) {
        Bytes& sum = is_one_node(nodes) ? by_node[nodes] : on_any_node;
        sum = sum + size;
    };
    for (const RunningStep& step : running) add(step.nodes, step.largest_task * step.tasks);
    for (const StepRow& step : accounted) {
        const std::uint64_t nodes = std::max<std::uint64_t>(1, step.node_count);
        if (step.end && step.max_rss) add(step.nodes, *step.max_rss * ((step.tasks + nodes - 1) / nodes));
    }
    Bytes fullest;
    for (const auto& [node, size] : by_node) fullest = std::max(fullest, size);
    return fullest + on_any_node;
}

// Wider than the room to stay, since a step takes a moment to start, and cannot leave until it has.
bool has_room_to_start(Bytes held, Bytes limit) {
    return limit - held >= std::max(Bytes::mib(64), limit.percent(25));
}

bool has_room_to_stay(Bytes used, Bytes limit) {
    return limit - used >= std::max(Bytes::mib(48), limit.percent(10));
}

} // namespace oomwhy
