#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oomwhy {

// Literal texts, one of which is in every line that a pattern matches: "out of (memory|RAM) in .*" gives
// "out of memory in " and "out of RAM in ". Only their letters and digits are exact, as KeywordSearch needs.
std::vector<std::string> pattern_keywords(std::string_view pattern);

} // namespace oomwhy
