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

void MemoryStatParser::add_line(std::string_view line) {
    static constexpr std::array<std::string_view, field_count> v1_keys = {
        "total_rss", "total_shmem", "total_dirty", "total_writeback", "total_inactive_file", "total_active_file"};
    static constexpr std::array<std::string_view, field_count> v2_keys = {
        "anon", "shmem", "file_dirty", "file_writeback", "inactive_file", "active_file"};
    static constexpr std::array<std::string_view, 6> kinds = {"anon", "file",       "kernel",
                                                              "sock", "swapcached", "hugetlb"};
    const std::string_view key = take_until(line, ' ');
    if (std::find(kinds.begin(), kinds.end(), key) != kinds.end()) {
        total_ = total_ + Bytes(parse_integer(line).value_or(0));
        has_kernel_memory_ = has_kernel_memory_ || key == "kernel";
    }
    for (std::size_t field = 0; field < field_count; ++field) {
        if (key != v1_keys[field] && key != v2_keys[field]) continue;
        if (const auto count = parse_integer(line)) (key == v1_keys[field] ? v1_ : v2_)[field] = Bytes(*count);
    }
}

std::optional<MemoryStat> MemoryStatParser::result() const {
    const Fields& fields = v1_[anonymous] ? v1_ : v2_;
    if (!fields[anonymous] || !fields[shared]) return std::nullopt;
    return MemoryStat{*fields[anonymous], *fields[shared], sum(fields[dirty], fields[writeback]),
                      sum(fields[inactive_file], fields[active_file]),
                      has_kernel_memory_ ? std::optional(total_) : std::nullopt};
}

std::optional<MemoryStat> parse_memory_stat(std::string_view text) {
    MemoryStatParser parser;
    for (text = whole_lines(text); !text.empty();) parser.add_line(take_until(text, '\n'));
    return parser.result();
}

} // namespace oomwhy
