#include "children/leftovers.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {

void remove_spooled_script(const Step& step) {
    const std::string& path = step.script;
    struct stat directory {};
    // Only in a directory that nobody but root can change.
    if (ends_with(path, format("/job{:05}/slurm_script", step.where.job)) &&
        ::lstat(path.substr(0, path.rfind('/')).c_str(), &directory) == 0 && S_ISDIR(directory.st_mode) &&
        directory.st_uid == 0 && (directory.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
        ::unlink(path.c_str());
    }
}

std::vector<std::string> swap_limit_files(const CgroupReader& cgroups) {
    if (!cgroups.paths() || cgroups.paths()->version != CgroupVersion::v1) return {};
    std::vector<std::string> files = cgroups.source()->children(cgroups.paths()->job);
    files.push_back(cgroups.paths()->job);
    for (std::string& cgroup : files) cgroup = cgroups.source()->path_of(cgroup, "memory.memsw.limit_in_bytes");
    return files;
}

void raise_swap_limits(const std::vector<std::string>& files, Bytes next_share, Bytes share) {
    constexpr double rounding_percent = 110; // Slurm rounds a request up when it adds CPUs.
    for (const std::string& path : files) {
        // Without one, the step has gone, or the node does not count swap.
        if (const auto limit = parse_integer(trim(read_file(path).optional().value_or(""))))
            write_to_file(path,
                          std::to_string(Bytes(*limit).scaled(next_share, share).percent(rounding_percent).count()));
    }
}

} // namespace oomwhy
