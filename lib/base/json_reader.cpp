#include "base/json_reader.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr unsigned replacement_character = 0xfffd;

// "00e9"
unsigned take_code_unit(std::string_view& text) {
    const std::string_view digits = text.substr(0, 4);
    unsigned unit = replacement_character;
    std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16);
    text.remove_prefix(digits.size());
    return unit;
}

void append_escaped_character(std::string_view& text, std::string& utf8) {
    unsigned code = take_code_unit(text);
    if (code >> 10U == 0x36 && consume(text, "\\u"))
        code = 0x10000 + ((code & 0x3ffU) << 10U | (take_code_unit(text) & 0x3ffU));
    if (code >> 11U == 0x1b) code = replacement_character; // Half of a pair.
    const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    utf8 += static_cast<char>((following == 0 ? 0 : 0xff80U >> following) | code >> (6 * following));
    for (unsigned left = following; left-- > 0;) utf8 += static_cast<char>(0x80U | (code >> (6 * left) & 0x3fU));
}

} // namespace

bool JsonReader::take(std::string_view word) {
    return next() == word[0] && consume(rest_, word);
}

bool JsonReader::fail() {
    has_failed_ = true;
    rest_ = {};
    return false;
}

std::string_view JsonReader::raw_text() {
    if (!expect('"')) return {};
    std::size_t size = 0;
    while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2U : 1U;
    const std::string_view raw = rest_.substr(0, size);
    rest_.remove_prefix(raw.size());
    return expect('"') ? raw : std::string_view();
}

std::string JsonReader::text() {
    std::string_view raw = raw_text();
    std::string plain(take_until(raw, '\\'));
    while (!raw.empty()) {
        const char letter = raw[0];
        raw.remove_prefix(1);
        if (letter == 'u') {
            append_escaped_character(raw, plain);
        } else {
            const std::size_t control = std::string_view("bfnrt").find(letter);
            plain += control == npos ? letter : "\b\f\n\r\t"[control];
        }
        plain += take_until(raw, '\\');
    }
    return plain;
}

std::uint64_t JsonReader::number() {
    std::uint64_t value = 0;
    next();
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    if (error != std::errc()) fail();
    return value;
}

bool JsonReader::flag() {
    if (take("true")) return true;
    return !take("false") && fail();
}

void JsonReader::skip() {
    switch (next()) {
    case '{': return object([this](std::string_view /*key*/) { skip(); });
    case '[': return array([this] { skip(); });
    case '"': return static_cast<void>(raw_text());
    default: break;
    }
    if (null() || take("true") || take("false")) return;
    const std::size_t size = std::min(rest_.find_first_not_of("0123456789+-.eE"), rest_.size());
    size == 0 ? static_cast<void>(fail()) : rest_.remove_prefix(size);
}

} // namespace oomwhy
