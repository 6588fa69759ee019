// Finding the logs in a directory, such as a workflow's, among its data, scripts and software.
#pragma once

#include "base/reading.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace oomwhy {

struct DirectoryLogs {
    std::vector<std::string> paths; // In order of name.
    std::vector<Failure> unread;    // Directories that could not be listed.
    std::uint64_t passed_over = 0;
};

// By its name and its directory's: "slurm-4.out", "a.log.1.gz", "job.e42", "stderr", "logs/sort.3".
bool is_named_as_log(std::string_view path);
// At any depth. No link to a directory is followed.
DirectoryLogs logs_in(const std::string& directory);

} // namespace oomwhy
