// Telling an error message from text that only mentions one: source code, a test's name, a manual, a warning.
#pragma once

#include "logs/pattern.h"

namespace oomwhy {

// `above` and `below` are the text around the match's line.
bool is_mention(const PatternMatch& match, std::string_view above = {}, std::string_view below = {});
// Whether the lines of a quotation that begins in `start` are code or a warning.
bool introduces_mention(std::string_view start);
// Whether general words about memory report a failure. `below` is the text after their line, and is short only where
// the log ends.
bool reports_failure(const PatternMatch& match, std::string_view above, std::string_view below);

} // namespace oomwhy
