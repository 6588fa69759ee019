#include "logs/pattern.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>

namespace oomwhy {
namespace {

bool consume_last(std::string_view& text, std::string_view suffix) {
    if (!ends_with(text, suffix)) return false;
    text.remove_suffix(suffix.size());
    return true;
}

std::string without_marks(std::string_view pattern) {
    static const std::string size = R"(-?\d[\d,]*+(\.\d*)?(e\+?\d+)?\s*([kmgtpe]i?b(ytes)?|[kmgt]|bytes?|b)\b))";
    static const std::pair<std::string_view, std::string> marks[] = {
        {"{size}", "(?<size>" + size},
        {"{capacity}", "(?<capacity>" + size},
        {"{number}", R"((?<size>-?\d++))"},
        {"{figure}", R"((?<figure>\d{1,20}(\.\d+)?))"},
        {"{victim}", R"((?<victim>[^\s"()]{1,80}( [^\s"()]{1,15}(?=\)))?))"},
        {" ", R"((\s++))"},
        {".*", ".{0,200}?"},
        {"\\$", "\\$"},
        {"$", R"((?=[\s.!;]*+($|["'`)\]}])))"},
    };
    std::string expression;
    while (!pattern.empty()) {
        const auto* mark = std::find_if(std::begin(marks), std::end(marks),
                                        [&](const auto& entry) { return starts_with(pattern, entry.first); });
        const bool is_mark = mark != std::end(marks);
        const std::string_view taken = is_mark ? mark->first : pattern.substr(0, pattern.find_first_of("{ .\\$", 1));
        expression += is_mark ? std::string_view(mark->second) : taken;
        pattern.remove_prefix(taken.size());
    }
    return expression;
}

// "74.5 GiB", "745. GiB", "8388608KB", "8,000 bytes", "1.2e+03 MB" or "8000". Programs mean 1024 by K, however spelt.
std::optional<Bytes> read_size(std::string_view text) {
    static const Regex parts(R"(^(?<number>[\d,]+(\.\d+)?)\.?(e\+?(?<exponent>\d+))?\s*(?<unit>[kmgtpe])?)");
    if (text.empty()) return std::nullopt;
    if (!parts.is_in(text)) return Bytes::unlimited();
    std::string digits(parts.group("number"));
    digits.erase(std::remove(digits.begin(), digits.end(), ','), digits.end());
    const std::string unit = lower_case(parts.group("unit"));
    const Bytes one(unit.empty() ? 1 : 1ULL << (10 * (std::string_view("kmgtpe").find(unit) + 1)));
    const int exponent = parse_integer<int>(parts.group("exponent")).value_or(0);
    if (const auto whole = parse_integer(digits); whole && exponent == 0) return one * *whole;
    const double count = parse_decimal(digits).value_or(HUGE_VAL) * std::pow(10.0, exponent);
    return count * static_cast<double>(one.count()) < 0x1p63 ? one.percent(count * 100) : Bytes::unlimited();
}

// As "MemoryError" is in "NoMemoryError". A long run of letters is data, which a message may follow with no break.
bool ends_inside_word(std::string_view before) {
    static const Regex word(R"((?<![a-z_])[a-z_]{1,40}$)");
    return word.find(before, before.size() - std::min<std::size_t>(before.size(), 40)).has_value();
}

// By more than the one blank that follows a label or a timestamp. Punctuation may follow, as in "   +-- ".
bool is_indented(std::string_view before) {
    const std::size_t label_end = before.find_last_of("0123456789:]>");
    return before == " " || before == "\t" || contains(before.substr(label_end == npos ? 0 : label_end), "  ");
}

} // namespace

Pattern::Pattern(std::string_view text)
    : counts_in_warning_(consume(text, "!")), is_unindented_(consume(text, "^")),
      words_may_precede_(consume(text, ".*")), words_may_follow_(consume_last(text, ".*")),
      regex_(without_marks(text)) {}

std::optional<PatternMatch> Pattern::match(std::string_view line) const {
    for (std::size_t from = 0; from < line.size();) {
        const auto message = regex_.find(line, from);
        if (!message) break;
        const auto start = static_cast<std::size_t>(message->data() - line.data());
        const std::string_view before = line.substr(0, start);
        from = std::max(from, start) + 1;
        if ((!words_may_precede_ && ends_inside_word(before)) || (is_unindented_ && is_indented(before))) continue;
        return PatternMatch{before,
                            *message,
                            line.substr(start + message->size()),
                            words_may_precede_,
                            words_may_follow_,
                            counts_in_warning_,
                            read_size(regex_.group("size")),
                            read_size(regex_.group("capacity")),
                            regex_.group("figure"),
                            regex_.group("victim")};
    }
    return std::nullopt;
}

} // namespace oomwhy
