#pragma once

#include <memory>
#include <optional>
#include <string>

namespace oomwhy {

// A PCRE2 expression over bytes. It ignores letter case, and only its named groups capture.
class Regex {
public:
    // It is compiled when it is first needed, which throws std::invalid_argument if it is wrong.
    explicit Regex(std::string_view expression) : expression_(expression) {}

    // For one that no test has seen. It is compiled now, and finds nothing once its slow searches have taken a second.
    void distrust() const;
    bool was_given_up() const;

    // The first match that begins at `from` or later, as a part of `text`.
    std::optional<std::string_view> find(std::string_view text, std::size_t from = 0) const;
    bool is_in(std::string_view text) const { return find(text).has_value(); }
    // Of the last find(). Empty if the group took no part in it.
    std::string_view group(const char* name) const;

private:
    struct Compiled;
    Compiled& compiled() const;

    std::string expression_;
    mutable std::shared_ptr<Compiled> compiled_;
};

} // namespace oomwhy
