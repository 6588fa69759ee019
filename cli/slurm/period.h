// The times that --since and --until stand for. It does no I/O.
#pragma once

#include <ctime>
#include <optional>
#include <string_view>

namespace oomwhy {

constexpr std::time_t day_seconds = 86400;
constexpr std::time_t week_seconds = 7 * day_seconds;

struct Period {
    std::time_t start, end;

    bool has(std::time_t time) const { return time >= start && time < end; }
};

// "now", "now-7days", "today", "2026-01-31" or "2026-01-31T12:00". Nothing for sacct's rarer forms.
std::optional<std::time_t> parse_slurm_time(std::string_view text, std::time_t now);
// The one of the same length that ends at `since`.
std::optional<Period> period_before(std::string_view since, std::string_view until, std::time_t now);

} // namespace oomwhy
