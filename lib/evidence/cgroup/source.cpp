#include "evidence/cgroup/source.h"

#include "base/file.h"

#include <dirent.h>

namespace oomwhy {

Reading<std::string> CgroupSource::read(const std::string& cgroup, std::string_view file) const {
    return read_file(path_of(cgroup, file));
}

std::vector<std::string> CgroupSource::subtree(const std::string& cgroup) const {
    constexpr std::size_t most = 8192; // A job that was delegated its cgroup can make any number.
    std::vector<std::string> found = {cgroup};
    for (std::size_t next = 0; next < found.size(); ++next) {
        const std::string parent = found[next] == "/" ? "/" : found[next] + "/";
        const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path_of(found[next], "").c_str()), ::closedir);
        while (const dirent* entry = directory && found.size() < most ? ::readdir(directory.get()) : nullptr) {
            const std::string_view name = entry->d_name;
            if (entry->d_type == DT_DIR && name != "." && name != "..") found.push_back(parent + entry->d_name);
        }
    }
    return found;
}

std::string CgroupSource::path_of(const std::string& cgroup, std::string_view file) const {
    std::string path = mount_.directory;
    path.append(cgroup, mount_.root == "/" ? 0 : std::min(mount_.root.size(), cgroup.size()));
    if (path.empty() || path.back() != '/') path += '/';
    return path += file;
}

} // namespace oomwhy
