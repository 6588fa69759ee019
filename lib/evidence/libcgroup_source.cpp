#include "evidence/libcgroup_source.h"

#if OOMWHY_LIBCGROUP
#include <libcgroup.h>

#include <array>
#include <cstdlib>
#endif

namespace oomwhy {
#if OOMWHY_LIBCGROUP
namespace {

class LibcgroupSource : public CgroupSource {
public:
    using CgroupSource::CgroupSource;

    Reading<std::string> read(const std::string& cgroup, std::string_view file) const override {
        std::string name(file); // Not const in 0.41.
        std::string text;
        std::array<char, 256> line{};
        void* handle = nullptr;
        errno = 0;
        int status = cgroup_read_value_begin("memory", cgroup.c_str(), name.data(), &handle, line.data(), line.size());
        while (status == 0) {
            text += line.data();
            errno = 0;
            status = cgroup_read_value_next(&handle, line.data(), line.size());
        }
        // A failed read is reported as the end of the file: only errno tells them apart.
        const int error = status == ECGOTHER ? cgroup_get_last_errno() : errno;
        if (handle != nullptr) cgroup_read_value_end(&handle);
        if (error != 0) return Failure::of_errno(path_of(cgroup, file), error);
        if (status != ECGEOF) return Failure{path_of(cgroup, file), cgroup_strerror(status)};
        return text;
    }
};

std::string libcgroup_mount_point() {
    cgroup_set_logger([](void*, int, const char*, va_list) {}, CGROUP_LOG_ERROR, nullptr); // It would use stdout.
    char* directory = nullptr;
    if (cgroup_init() != 0 || cgroup_get_subsys_mount_point("memory", &directory) != 0) return {};
    const std::unique_ptr<char, void (*)(void*)> owner(directory, std::free);
    return directory;
}

} // namespace
#endif

std::unique_ptr<CgroupSource> open_with_libcgroup(CgroupVersion version, const CgroupMount& mount) {
#if OOMWHY_LIBCGROUP
    static const std::string known_mount = libcgroup_mount_point();
    if (known_mount == mount.directory && mount.root == "/") return std::make_unique<LibcgroupSource>(version, mount);
#endif
    return std::make_unique<CgroupSource>(version, mount);
}

} // namespace oomwhy
