#include "commands/explain/indices.h"

#include "base/format.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {

Indices indices_of(const Job& job) {
    constexpr std::uint32_t largest_index = 4'000'000; // Slurm's own limit on MaxArraySize.
    if (const auto index = job.array_index()) return {*index};
    std::string_view ranges = job.id;
    take_until(ranges, '[');
    Indices indices;
    for (ranges = ranges.substr(0, ranges.find_first_of("%]")); !ranges.empty();) {
        std::string_view range = take_until(ranges, ',');
        const auto first = parse_integer<std::uint32_t>(take_until(range, '-'));
        if (!first) continue;
        const std::uint32_t last =
            std::min(parse_integer<std::uint32_t>(take_until(range, ':')).value_or(*first), largest_index);
        const std::uint32_t every = std::clamp(parse_integer<std::uint32_t>(range).value_or(1), 1U, largest_index);
        for (std::uint32_t index = *first; index <= last; index += every) indices.insert(indices.end(), index);
    }
    return indices;
}

std::string count_phrase(std::uint64_t tasks) {
    return format("{} {}", tasks, tasks == 1 ? "task" : "tasks");
}

std::string tasks_phrase(const Indices& indices) {
    constexpr std::size_t longest = 60;
    std::string ranges = index_ranges(indices);
    if (ranges.size() > longest) ranges = ranges.substr(0, ranges.rfind(',', longest)) + ",...";
    return format("{} ({})", count_phrase(indices.size()), ranges);
}

} // namespace oomwhy
