#include "text/memory_use.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "policy/processes.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

using Parts = std::vector<std::pair<Bytes, const char*>>;

// Largest first, without those under a twentieth of `whole`.
Parts notable(Parts parts, Bytes whole) {
    parts.erase(
        std::remove_if(parts.begin(), parts.end(), [whole](const auto& part) { return part.first < whole / 20; }),
        parts.end());
    std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    return parts;
}

std::string listed(const Parts& parts) {
    std::vector<std::string> shown;
    shown.reserve(parts.size());
    for (const auto& [size, what] : parts) shown.push_back(format("{} {}", rounded_size(size), what));
    return join(shown, ", ");
}

Parts::value_type shared_part(const MemoryStat& stat) {
    return {stat.shared, stat.shared_is_mapped() ? "of shared memory" : "of files kept in memory"};
}

std::string in_use_without_statistics(const FullLimit& limit, Bytes size) {
    std::vector<std::string> shown;
    if (const Parts swap = notable({{limit.swap.value_or(Bytes()), "in swap"}}, size); !swap.empty())
        shown.push_back(listed(swap) + " at the kill");
    if (const Parts left = limit.in_use ? notable({shared_part(limit.in_use->stat)}, size) : Parts(); !left.empty())
        shown.push_back(listed(left) + ", after the kill");
    return join(shown, "; ");
}

std::string drawn(const std::vector<Bytes>& sizes, Bytes limit, bool utf8) {
    constexpr std::array<std::string_view, 8> blocks = {"\u2581", "\u2582", "\u2583", "\u2584",
                                                        "\u2585", "\u2586", "\u2587", "\u2588"};
    constexpr std::array<std::string_view, 8> ascii = {"_", "_", ".", ".", "-", "-", "~", "^"};
    std::string drawing = "|";
    for (const Bytes size : sizes) {
        const auto level =
            std::min<std::uint64_t>(Bytes(blocks.size() * 100).scaled(size, limit).count() / 100, blocks.size() - 1);
        drawing += (utf8 ? blocks : ascii)[level];
    }
    return drawing + '|';
}

std::string group_text(const ProcessGroup& group, Bytes limit, const std::optional<Victim>& victim) {
    const std::string name = in_quotes(group.name);
    if (group.count == 1) return format("{}, {}", name, rounded_size(group.total));
    if (is_imbalanced(group, victim)) {
        return format("one {} of {}, far above the other{}, of {}{}", name, rounded_size(group.largest),
                      group.count > 2 ? format(" {}", group.count - 1) : "", group.count > 2 ? "up to " : "",
                      rounded_size(group.second_largest));
    }
    // Pages that they share are counted in each, so a sum above the limit is no amount of memory.
    if (group.total > limit) return format("{} x {}, up to {} each", group.count, name, rounded_size(group.largest));
    return format("{} x {}, {} together", group.count, name, rounded_size(group.total));
}

} // namespace

std::string history_text(const FullLimit& limit, bool utf8) {
    if (!limit.trend || limit.trend->drawing.empty() || !limit.size) return {};
    const Trend& trend = *limit.trend;
    const std::string drawing = drawn(trend.drawing, *limit.size, utf8);
    if (!trend.shape) return format("{}  over {}", drawing, duration_text(trend.duration));
    if (trend.shape == Trend::Shape::steady) {
        return format("{}  grew steadily, by about {} a minute, over {}", drawing,
                      rounded_size(trend.growth_per_minute), duration_text(trend.duration));
    }
    return format("{}  stayed near {}, then reached the limit within the last {} of {}", drawing,
                  rounded_size(trend.level), duration_text(trend.jump_time), duration_text(trend.duration));
}

std::string in_use_text(const FullLimit& limit, const std::optional<Victim>& victim) {
    if (!limit.size) return {};
    if (!limit.in_use || limit.in_use->after_kill) return in_use_without_statistics(limit, *limit.size);
    const MemoryStat& stat = limit.in_use->stat;
    const Bytes unwritten = stat.unwritten.value_or(Bytes());
    const Bytes files = stat.files.value_or(unwritten);
    const Bytes kernel = stat.kernel.value_or(Bytes());
    const Bytes known = stat.anonymous + stat.shared + files + kernel + stat.swap_cached;
    const Parts parts = notable({shared_part(stat),
                                 {stat.anonymous, "by processes"},
                                 {unwritten, "waiting to be written"},
                                 // At a kill, the kernel has taken back all that it could.
                                 {files - unwritten, "of file pages in use or still being written"},
                                 {kernel, "of kernel memory"},
                                 {limit.in_use->usage.value_or(Bytes()) - known, "unknown"},
                                 {limit.swap.value_or(Bytes()), "more in swap"}},
                                *limit.size);
    const bool victim_says_it = victim && victim->held >= stat.anonymous.percent(90);
    return parts.size() == 1 && victim_says_it && parts.front().first == stat.anonymous ? "" : listed(parts);
}

std::string largest_text(const FullLimit& limit, const std::optional<Victim>& victim) {
    constexpr std::size_t most = 3;
    if (!limit.size) return {};
    std::vector<std::string> shown;
    for (const ProcessGroup& group : limit.largest) {
        if (shown.size() == most || group.total < *limit.size / 10) break;
        shown.push_back(group_text(group, *limit.size, victim));
    }
    const bool only_victim =
        shown.size() == 1 && victim && limit.largest[0].count == 1 && limit.largest[0].name == victim->name;
    return only_victim ? "" : join(shown, "; ");
}

std::string node_text(const NodeMemory& rest_of_node) {
    const Parts parts = notable({{rest_of_node.shared, "of shared memory and tmpfs files"},
                                 {rest_of_node.processes, "by other processes"},
                                 {rest_of_node.kernel, "by the kernel"}},
                                rest_of_node.total);
    const std::string total = "it has " + rounded_size(rest_of_node.total);
    return parts.empty() ? total : format("{}; held outside this job after the kill: {}", total, listed(parts));
}

} // namespace oomwhy
