#pragma once

#include <memory>
#include <optional>
#include <string_view>

namespace oomwhy {

// A PCRE2 expression over bytes. It ignores letter case, and only its named groups capture.
class Regex {
public:
    // Throws if the expression is wrong.
    explicit Regex(std::string_view expression);
    ~Regex();

    // The first match that begins at `from` or later, as a part of `text`.
    std::optional<std::string_view> find(std::string_view text, std::size_t from = 0) const;
    bool is_in(std::string_view text) const { return find(text).has_value(); }
    // Of the last find(). Empty if the group took no part in it.
    std::string_view group(const char* name) const;

private:
    struct Compiled;
    std::unique_ptr<Compiled> compiled_;
};

// What follows the first match, or all of `text`.
std::string_view after_match(const Regex& regex, std::string_view text);

} // namespace oomwhy
