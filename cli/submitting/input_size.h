// The size of the files that --oomwhy-input names.
#pragma once

#include "base/bytes.h"
#include "base/reading.h"
#include "base/timing.h"

#include <map>
#include <vector>

namespace oomwhy {

// %a is the task's index, and %3a that with three digits. %1 to %9 are the script's arguments, and %% is %.
Reading<std::string> expand_input(std::string_view pattern, std::optional<std::uint32_t> task,
                                  const std::vector<std::string>& arguments);

// `paths` is a file, a directory or a pattern, or several with commas. Each must match something.
Reading<Bytes> measure_input(const std::string& paths, const std::string& directory, Time deadline = Time::max());

// "7:20M,35M,12:1G" has the inputs of tasks 7, 8 and 12.
std::string encode_task_inputs(const std::map<std::uint32_t, Bytes>& inputs);

} // namespace oomwhy
