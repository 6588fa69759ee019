#include "model/job_id.h"

#include "base/format.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {

std::optional<JobId> JobId::parse(std::string_view text) {
    text = text.substr(0, text.find('.'));
    const std::size_t mark = std::min(text.find_first_not_of("0123456789"), text.size());
    JobId id = {parse_integer<std::uint32_t>(text.substr(0, mark)).value_or(0)};
    text.remove_prefix(mark);
    if (consume(text, "_[")) {
        const std::string_view ranges = take_until(text, ']');
        if (ranges.find_first_not_of("0123456789,-:%") == npos) id.waiting = ranges;
    } else if (consume(text, "_")) {
        id.task = parse_integer<std::uint32_t>(text);
    } else if (consume(text, "+")) {
        id.part = parse_integer<std::uint32_t>(text);
    } else {
        return id.number != 0 && text.empty() ? std::optional(id) : std::nullopt;
    }
    return id.number != 0 && (id.is_of_array() || id.part) ? std::optional(id) : std::nullopt;
}

std::string JobId::text() const {
    if (!waiting.empty()) return format("{}_[{}]", number, waiting);
    return task ? format("{}_{}", number, *task) : part ? format("{}+{}", number, *part) : std::to_string(number);
}

Indices JobId::indices() const {
    constexpr std::uint32_t largest_index = 4'000'000; // Slurm's own limit on MaxArraySize.
    if (task) return {*task};
    Indices indices;
    for (std::string_view ranges = std::string_view(waiting).substr(0, waiting.find('%')); !ranges.empty();) {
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

std::string index_ranges(const Indices& indices) {
    std::vector<std::string> ranges;
    for (auto next = indices.begin(); next != indices.end();) {
        const std::uint32_t first = *next;
        std::uint32_t last = first;
        while (++next != indices.end() && *next == last + 1) ++last;
        ranges.push_back(last == first ? format("{}", first)
                                       : format("{}{}{}", first, last == first + 1 ? ',' : '-', last));
    }
    return join(ranges, ",");
}

} // namespace oomwhy
