#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {
constexpr std::string_view blanks = " \t\r\n";
}

std::string_view take_word(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(blanks));
    text.remove_prefix(word.size());
    return word;
}

std::string_view word_after(std::string_view line, std::string_view lead) {
    const std::size_t start = line.find(lead);
    if (start == npos) return {};
    line.remove_prefix(start + lead.size());
    return take_until(line, ' ');
}

std::string_view trim(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lowered;
}

std::string upper_case(std::string_view text) {
    std::string upper(text);
    for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return upper;
}

std::size_t character_count(std::string_view text) {
    const auto begins_one = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; };
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), begins_one));
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (const std::string& part : parts) {
        if (&part != parts.data()) joined += separator;
        joined += part;
    }
    return joined;
}

bool has_item(std::string_view list, std::string_view item, char separator) {
    while (!list.empty()) {
        if (take_until(list, separator) == item) return true;
    }
    return false;
}

std::optional<double> parse_decimal(std::string_view text) {
    if (const auto number = parse_integer(text)) return static_cast<double>(*number);
    const auto whole = parse_integer(take_until(text, '.'));
    const auto fraction = parse_integer(text);
    if (!whole || !fraction) return std::nullopt;
    auto part = static_cast<double>(*fraction);
    for (std::size_t digit = 0; digit < text.size(); ++digit) part /= 10;
    return static_cast<double>(*whole) + part;
}

} // namespace oomwhy
