#include "slurm/period.h"

#include "base/text.h"

#include <algorithm>
#include <array>

namespace oomwhy {
namespace {

// "7days", "1week", or "90" for seconds.
std::optional<std::time_t> parse_time_span(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::time_t>, 6> units = {
        {{"", 1}, {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", day_seconds}, {"week", week_seconds}}};
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = parse_integer<std::uint32_t>(text.substr(0, digits));
    text.remove_prefix(digits);
    if (ends_with(text, "s")) text.remove_suffix(1);
    for (const auto& [name, seconds] : units) {
        if (count && text == name) return *count * seconds;
    }
    return std::nullopt;
}

std::time_t time_of_local(std::tm parts) {
    parts.tm_isdst = -1;
    return std::mktime(&parts);
}

} // namespace

std::optional<std::time_t> parse_slurm_time(std::string_view text, std::time_t now) {
    const std::string word = lower_case(trim(text));
    if (word == "now") return now;
    if (starts_with(word, "now-") || starts_with(word, "now+")) {
        const auto span = parse_time_span(word.substr(4));
        return span ? std::optional(word[3] == '-' ? now - *span : now + *span) : std::nullopt;
    }
    if (std::tm day{}; word == "today" && ::localtime_r(&now, &day) != nullptr) {
        day.tm_hour = day.tm_min = day.tm_sec = 0;
        return time_of_local(day);
    }
    for (const char* form : {"%Y-%m-%d", "%Y-%m-%dt%H:%M", "%Y-%m-%dt%H:%M:%S"}) {
        std::tm parts{};
        const char* rest = ::strptime(word.c_str(), form, &parts);
        if (rest != nullptr && *rest == '\0') return time_of_local(parts);
    }
    return std::nullopt;
}

std::optional<Period> period_before(std::string_view since, std::string_view until, std::time_t now) {
    const auto start = parse_slurm_time(since, now), end = parse_slurm_time(until, now);
    if (!start || !end) return std::nullopt;
    const std::time_t length = std::min(*end, now) - *start; // No job has run in the future.
    return length > 0 && *start > length ? std::optional(Period{*start - length, *start}) : std::nullopt;
}

} // namespace oomwhy
