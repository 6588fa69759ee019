#include "base/escape.h"

#include "base/format.h"
#include "base/text.h"

#include <algorithm>
#include <array>
#include <functional>

namespace oomwhy {
namespace {

struct Character {
    std::string_view bytes;
    char32_t code;
    bool valid;
};

// Removes one UTF-8 character, or one byte that starts none.
Character take_character(std::string_view& text) {
    constexpr std::array<char32_t, 5> least_by_length = {0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(text.front());
    const std::size_t length = lead < 0x80   ? 1
                               : lead < 0xc0 ? 0
                               : lead < 0xe0 ? 2
                               : lead < 0xf0 ? 3
                               : lead < 0xf8 ? 4
                                             : 0;
    bool valid = length != 0 && length <= text.size();
    char32_t code = length == 1 ? lead : lead & (0xffU >> (length + 1));
    for (std::size_t index = 1; valid && index < length; ++index) {
        const auto next = static_cast<unsigned char>(text[index]);
        valid = (next & 0xc0U) == 0x80;
        code = code << 6U | (next & 0x3fU);
    }
    valid = valid && code >= least_by_length[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    const Character character = {text.substr(0, valid ? length : 1), code, valid};
    text.remove_prefix(character.bytes.size());
    return character;
}

// C0 and C1 controls, line separators, and the marks that reverse the direction of text.
bool is_control(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

// Control characters become spaces, and invalid UTF-8 becomes U+FFFD.
std::string one_valid_line(std::string_view text) {
    std::string line;
    while (!text.empty()) {
        const Character character = take_character(text);
        line += !character.valid ? "\ufffd" : is_control(character.code) ? " " : character.bytes;
    }
    return line;
}

} // namespace

std::string printable(std::string_view text, std::size_t most) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (text.size() <= most && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
    std::string safe;
    while (!text.empty()) {
        const Character character = take_character(text);
        std::string piece;
        if (character.valid && !is_control(character.code) && character.code != '"' && character.code != '\\') {
            piece = character.bytes;
        } else {
            for (const char byte : character.bytes) piece += format("\\x{:02x}", static_cast<unsigned char>(byte) + 0U);
        }
        if (safe.size() + piece.size() > most) return safe + "...";
        safe += piece;
    }
    return safe;
}

std::string in_quotes(std::string_view text, std::size_t most) {
    return '"' + printable(text, most) + '"';
}

std::string comment_word(std::string_view text) {
    constexpr std::size_t most = 64;
    std::string word(text.empty() ? "_" : text.substr(0, most));
    std::replace_if(word.begin(), word.end(), std::not_fn(is_word_character), '_');
    return word;
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char c) { return is_word_character(c) || contains("/,:%@=", {&c, 1}); };
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
    std::string unquoted(text);
    std::replace_if(
        unquoted.begin(), unquoted.end(), [](char c) { return c == '"' || c == '\\'; }, ' ');
    const bool is_visible = printable(unquoted, std::string::npos) == unquoted;
    std::string word = is_visible ? "'" : "$'";
    for (const char c : text) {
        if (is_visible) {
            word += c == '\'' ? std::string("'\\''") : std::string(1, c);
        } else {
            word +=
                is_plain(c) || c == ' ' ? std::string(1, c) : format("\\x{:02x}", static_cast<unsigned char>(c) + 0U);
        }
    }
    return word + "'";
}

std::string json_string(std::string_view text) {
    std::string json = "\"";
    while (!text.empty()) {
        const Character character = take_character(text);
        if (!character.valid) {
            json += "\\ufffd";
        } else if (character.code == '\n') {
            json += "\\n";
        } else if (is_control(character.code)) {
            json += format("\\u{:04x}", static_cast<unsigned>(character.code));
        } else {
            if (character.code == '"' || character.code == '\\') json += '\\';
            json += character.bytes;
        }
    }
    return json += '"';
}

std::string csv_text(std::string_view text) {
    const std::string line = one_valid_line(text);
    const std::size_t first = line.find_first_not_of(' ');
    const bool is_formula = first != std::string::npos && line.find_first_of("=+-@") == first;
    std::string cell = is_formula ? "\"'" : "\"";
    for (const char c : line) cell.append(c == '"' ? 2 : 1, c);
    return cell += '"';
}

std::string html_text(std::string_view text) {
    std::string html;
    for (const char c : one_valid_line(text)) {
        const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
        is_markup ? html += format("&#{};", static_cast<int>(c)) : html += c;
    }
    return html;
}

} // namespace oomwhy
