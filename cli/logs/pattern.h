// The catalogue's patterns. A pattern is a PCRE2 expression in which letter case does not count, with these marks:
//   {size}      what was asked for or held, with a unit: "74.5 GiB", "8,000 bytes"
//   {number}    the same as a bare count of bytes
//   {capacity}  the size of the card or the limit
//   {figure}    the value that the program asks for its setting
//   {victim}    the name of what was killed
//   a blank     any run of white space. Write \s in a class or a lookbehind
//   .*          inside: up to 200 bytes. First or last: other words may adjoin the message on that side
//   !           very first: the message counts even in a warning, or where the program says that it goes on
//   ^           first: the message is not indented, though a label or a timestamp may come before it
//   $           the message ends its line or its quotation
// It has no "|" outside a group.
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
    // The text must outlive the pattern. It is compiled when it is first needed.
    explicit Pattern(std::string_view text);

    std::optional<PatternMatch> match(std::string_view line) const;

private:
    bool counts_in_warning_, is_unindented_, words_may_precede_, words_may_follow_;
    std::string_view expression_;
    mutable std::unique_ptr<Regex> regex_;
};

} // namespace oomwhy
