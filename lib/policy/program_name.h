// Names a process by its script or its subcommand, and by no other argument: those can hold secrets.
#pragma once

#include <string>
#include <string_view>

namespace oomwhy {

// `name` is the kernel's for the process.
bool is_named_by_argument(std::string_view name);
// "python3 train.py", "samtools sort", or else `name`. Each word of `command_line` ends in a NUL.
std::string program_name(std::string_view name, std::string_view command_line);

} // namespace oomwhy
