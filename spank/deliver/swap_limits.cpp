#include "deliver/swap_limits.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

namespace oomwhy {

std::vector<std::string> swap_limit_files(const CgroupSource& source, const std::string& job_cgroup) {
    if (source.version() != CgroupVersion::v1) return {};
    std::vector<std::string> files = source.children(job_cgroup);
    files.push_back(job_cgroup);
    for (std::string& cgroup : files) cgroup = source.path_of(cgroup, "memory.memsw.limit_in_bytes");
    return files;
}

void raise_swap_limits(const std::vector<std::string>& files, Bytes next_request, Bytes request) {
    constexpr Bytes rounding = Bytes::mib(1);
    for (const std::string& path : files) {
        const auto limit = parse_integer(trim(read_file(path).optional().value_or("")));
        const auto file = Descriptor::open(path, O_WRONLY);
        if (!limit || !file) continue; // The step has gone, or the node does not count swap.
        const std::string raised = std::to_string((Bytes(*limit).scaled(next_request, request) + rounding).count());
        [[maybe_unused]] const auto written = ::write(file->number(), raised.data(), raised.size());
    }
}

} // namespace oomwhy
