#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomwhy {

constexpr std::size_t npos = std::string_view::npos;

inline bool starts_with(std::string_view text, std::string_view prefix) {
    return text.substr(0, prefix.size()) == prefix;
}
inline bool ends_with(std::string_view text, std::string_view suffix) {
    return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}
inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// Removes `prefix` from `text` if it is there.
inline bool consume(std::string_view& text, std::string_view prefix) {
    if (!starts_with(text, prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}
// Removes and returns what comes before the first `separator`, or all of `text`.
inline std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken = text.substr(0, text.find(separator));
    text.remove_prefix(taken.size() == text.size() ? taken.size() : taken.size() + 1);
    return taken;
}
// Removes and returns the next word; empty at the end.
std::string_view take_word(std::string_view& text);
// From the first `lead` to the next space. Empty if there is none.
std::string_view word_after(std::string_view line, std::string_view lead);
std::string_view trim(std::string_view text);
// These two change ASCII only.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
// Of UTF-8.
std::size_t character_count(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// Whether `item` is one of the items of `list`.
bool has_item(std::string_view list, std::string_view item, char separator = ',');

// Of the environment. Empty if it is not set.
inline std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

// All of `text` must be the number.
template <typename Integer = std::uint64_t> std::optional<Integer> parse_integer(std::string_view text) {
    Integer value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}
// "80" or "80.5", whatever the locale.
std::optional<double> parse_decimal(std::string_view text);

} // namespace oomwhy
