#include "cgroup/files.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A last line with no newline may have lost digits.
std::string_view whole_lines(std::string_view text) {
    return text.substr(0, text.rfind('\n') + 1);
}

// Each has this prefix in memory.stat.
constexpr std::string_view v1_prefix = "total_";
constexpr std::array<std::string_view, 9> v1_keys = {
    "rss", "shmem", "dirty", "writeback", "inactive_file", "active_file", "cache", "swapcached", "mapped_file"};

template <typename Keys> std::size_t index_in(const Keys& keys, std::string_view key) {
    return static_cast<std::size_t>(std::find(keys.begin(), keys.end(), key) - keys.begin());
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
    static_assert(v1_keys.size() == v1_field_count);
    static constexpr std::array<std::string_view, field_count> v2_keys = {"anon",
                                                                          "shmem",
                                                                          "file_dirty",
                                                                          "file_writeback",
                                                                          "inactive_file",
                                                                          "active_file",
                                                                          "file",
                                                                          "swapcached",
                                                                          "file_mapped",
                                                                          "kernel",
                                                                          "sock",
                                                                          "kernel_stack",
                                                                          "pagetables",
                                                                          "percpu",
                                                                          "slab_reclaimable",
                                                                          "slab_unreclaimable",
                                                                          "hugetlb"};
    std::string_view key = take_until(line, ' ');
    const auto store = [&](const auto& keys, Fields& fields) {
        const std::size_t field = index_in(keys, key);
        if (const auto count = field < keys.size() ? parse_integer(line) : std::nullopt) fields[field] = Bytes(*count);
    };
    consume(key, v1_prefix) ? store(v1_keys, v1_) : store(v2_keys, v2_);
}

void MemoryStatParser::add_one_cgroup(std::string_view figures) {
    lacks_a_cgroup_ = lacks_a_cgroup_ || !starts_with(figures, " cache:") || !contains(figures, " unevictable:");
    while (!figures.empty()) {
        std::string_view figure = take_word(figures);
        const std::size_t field = index_in(v1_keys, take_until(figure, ':'));
        const auto count = parse_integer(take_until(figure, 'K'));
        if (count && field < v1_keys.size()) v1_[field] = v1_[field].value_or(Bytes()) + Bytes::kib(*count);
    }
}

std::optional<MemoryStat> MemoryStatParser::result() const {
    const Fields& fields = v1_[anonymous] ? v1_ : v2_;
    if (!fields[anonymous] || !fields[shared] || lacks_a_cgroup_) return std::nullopt;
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
    stat.mapped = sum_of_known({mapped});
    return stat;
}

std::optional<MemoryStat> parse_memory_stat(std::string_view text) {
    MemoryStatParser parser;
    for (text = whole_lines(text); !text.empty();) parser.add_line(take_until(text, '\n'));
    return parser.result();
}

} // namespace oomwhy
