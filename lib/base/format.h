#pragma once

#include <fmt/core.h>

#include <string>

namespace oomwhy {

// fmt is built in, since loading it would slow every srun. This keeps its code to one object file.
std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

// The pattern is a literal, so that users' text can never become one.
template <std::size_t Size, typename... Arguments>
std::string format(const char (&pattern)[Size], const Arguments&... arguments) {
    return format_packed(pattern, fmt::make_format_args(arguments...));
}

} // namespace oomwhy
