// The catalogue's patterns: PCRE2 expressions with the marks that docs/reference/catalogue.md lists.
#pragma once

#include "base/bytes.h"
#include "logs/regex.h"

#include <vector>

namespace oomwhy {

struct PatternMatch {
    std::string_view before, message, after; // The line, in three parts.
    bool words_may_precede = false, words_may_follow = false, counts_in_warning = false;
    std::optional<Bytes> size = {}; // Unlimited if it is negative, or too large to hold.
    std::optional<Bytes> capacity = {};
    std::string_view figure = {}, victim = {};
};

class Pattern {
public:
    explicit Pattern(std::string_view text);

    std::optional<PatternMatch> match(std::string_view line) const;
    const Regex& regex() const { return regex_; }

private:
    bool counts_in_warning_, is_unindented_, words_may_precede_, words_may_follow_;
    Regex regex_;
};

// Literal texts, one of which is in every line that a pattern matches: "out of (memory|RAM) in .*" gives
// "out of memory in " and "out of RAM in ". Only their letters and digits are exact, as KeywordSearch needs.
std::vector<std::string> pattern_keywords(std::string_view pattern);

} // namespace oomwhy
