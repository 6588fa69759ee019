// Users' text, made harmless for each place that it goes to.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace oomwhy {

// For a terminal or a log: control characters, quotes and invalid UTF-8 become \xNN. Cut with "..." at `most` bytes.
std::string printable(std::string_view text, std::size_t most = 64);
std::string in_quotes(std::string_view text, std::size_t most = 64);
inline bool is_word_character(char c) {
    // A table, since `oomwhy list` asks this of every character of every record.
    static constexpr auto table = [] {
        std::array<bool, 256> is_listed{};
        for (const char listed : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"))
            is_listed[static_cast<unsigned char>(listed)] = true;
        return is_listed;
    }();
    return table[static_cast<unsigned char>(c)];
}
// For a value in the comment: any other character becomes "_".
std::string comment_word(std::string_view text);
// One word for a POSIX shell, or for bash if it holds a control character. It never runs anything.
std::string shell_word(std::string_view text);
// With its quotes. Invalid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);
// A cell that a spreadsheet opens as text, and never as a formula.
std::string csv_text(std::string_view text);
// For an element's content or a quoted attribute.
std::string html_text(std::string_view text);

} // namespace oomwhy
