#include "evidence/cgroup/files.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A last line with no newline may have lost digits.
std::string_view whole_lines(std::string_view text) {
    return text.substr(0, text.rfind('\n') + 1);
}

std::optional<std::string_view> line_after(std::string_view text, std::string_view key) {
    for (text = whole_lines(text); !text.empty();) {
        std::string_view line = take_until(text, '\n');
        if (take_until(line, ' ') == key) return line;
    }
    return std::nullopt;
}

std::optional<Bytes> sum(std::optional<Bytes> a, std::optional<Bytes> b) {
    return a && b ? std::optional(*a + *b) : std::nullopt;
}

} // namespace

std::optional<Bytes> parse_cgroup_size(std::string_view text) {
    constexpr std::uint64_t v1_unlimited = 1ULL << 62U;
    if (!ends_with(text, "\n")) return std::nullopt;
    text.remove_suffix(1);
    if (text == "max") return Bytes::unlimited();
    const auto count = parse_integer(text);
    if (!count) return std::nullopt;
    return *count >= v1_unlimited ? Bytes::unlimited() : Bytes(*count);
}

std::optional<std::uint64_t> parse_cgroup_counter(std::string_view text, std::string_view key) {
    const auto value = line_after(text, key);
    return value ? parse_integer(*value) : std::nullopt;
}

std::optional<std::chrono::microseconds> parse_full_pressure(std::string_view text) {
    for (std::string_view line = line_after(text, "full").value_or(""); !line.empty();) {
        std::string_view field = take_until(line, ' ');
        const auto total = consume(field, "total=") ? parse_integer<std::int64_t>(field) : std::nullopt;
        if (total && *total >= 0) return std::chrono::microseconds(*total);
    }
    return std::nullopt;
}

bool MemoryStat::accounts_for(Bytes usage) const {
    return !total || *total + Bytes::mib(1) >= usage.percent(97);
}

std::optional<Bytes> MemoryStat::less_cache(Bytes usage) const {
    return cache ? std::optional(usage - *cache) : std::nullopt;
}

void MemoryStatParser::add_line(std::string_view line) {
    static constexpr std::array<std::string_view, v1_field_count> v1_keys = {
        "total_rss",           "total_shmem",       "total_dirty", "total_writeback",
        "total_inactive_file", "total_active_file", "total_cache", "total_swapcached"};
    static constexpr std::array<std::string_view, field_count> v2_keys = {
        "anon",         "shmem",      "file_dirty", "file_writeback",   "inactive_file",
        "active_file",  "file",       "swapcached", "kernel",           "sock",
        "kernel_stack", "pagetables", "percpu",     "slab_reclaimable", "slab_unreclaimable",
        "hugetlb"};
    const std::string_view key = take_until(line, ' ');
    const auto store = [&](const auto& keys, Fields& fields) {
        const auto field = static_cast<std::size_t>(std::find(keys.begin(), keys.end(), key) - keys.begin());
        if (const auto count = field < keys.size() ? parse_integer(line) : std::nullopt) fields[field] = Bytes(*count);
    };
    starts_with(key, "total_") ? store(v1_keys, v1_) : store(v2_keys, v2_);
}

std::optional<MemoryStat> MemoryStatParser::result() const {
    const Fields& fields = v1_[anonymous] ? v1_ : v2_;
    if (!fields[anonymous] || !fields[shared]) return std::nullopt;
    const auto sum_of_known = [&fields](std::initializer_list<Field> parts) {
        Bytes total;
        for (const Field part : parts) total = total + fields[part].value_or(Bytes());
        return total;
    };
    MemoryStat stat = {*fields[anonymous], *fields[shared], sum(fields[dirty], fields[writeback]),
                       sum(fields[inactive_file], fields[active_file]), std::nullopt};
    if (fields[file]) stat.files = *fields[file] - stat.shared;
    // The kernel counts pages on their way to swap as being written too.
    if (stat.files && stat.unwritten) stat.unwritten = std::min(*stat.unwritten, *stat.files);
    if (fields[kernel]) {
        stat.kernel = sum_of_known({kernel, sockets});
        stat.total = sum_of_known({anonymous, file, kernel, sockets, swap_cached, huge_pages});
    } else if (fields[other_slab]) {
        stat.kernel = sum_of_known({sockets, kernel_stack, page_tables, per_cpu, reclaimable_slab, other_slab});
    }
    stat.reclaimable_kernel = sum_of_known({reclaimable_slab});
    stat.swap_cached = sum_of_known({swap_cached});
    return stat;
}

std::optional<MemoryStat> parse_memory_stat(std::string_view text) {
    MemoryStatParser parser;
    for (text = whole_lines(text); !text.empty();) parser.add_line(take_until(text, '\n'));
    return parser.result();
}

} // namespace oomwhy
