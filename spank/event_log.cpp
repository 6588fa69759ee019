#include "event_log.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

namespace oomwhy {
namespace {

Reading<Descriptor> open_without_links(const std::string& path) {
    constexpr mode_t owner_only = 0600; // It tells of every user's jobs.
    auto current = Descriptor::open("/", O_PATH);
    for (std::string_view rest = path; current && !rest.empty();) {
        const std::string name(take_until(rest, '/'));
        if (name.empty()) continue;
        const int flags = rest.empty() ? O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
        Descriptor next(::openat(current->number(), name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, owner_only));
        if (!next) {
            const int error = errno;
            struct stat status {};
            const bool is_link = ::fstatat(current->number(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                                 S_ISLNK(status.st_mode);
            return is_link ? Failure{path, name + " is a symbolic link", error} : Failure::of_errno(path, error);
        }
        current = std::move(next);
    }
    return current;
}

bool lock_briefly(const Descriptor& file) {
    for (int attempt = 0; attempt < 100; ++attempt) {
        if (::flock(file.number(), LOCK_EX | LOCK_NB) == 0) return true;
        if (errno != EWOULDBLOCK) break;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return false;
}

} // namespace

std::optional<Failure> append_to_event_log(const std::string& path, std::string_view line) {
    const auto file = open_without_links(path);
    if (!file) return file.failure();
    // One append is whole without the lock, which only makes it safe to take back a part of a line.
    const bool locked = lock_briefly(*file);
    struct stat status {};
    if (::fstat(file->number(), &status) != 0) return Failure::of_errno(path, errno);
    if (!S_ISREG(status.st_mode)) return Failure{path, "not a regular file"};

    const ssize_t written = ::write(file->number(), line.data(), line.size());
    if (written < 0) return Failure::of_errno(path, errno);
    if (static_cast<std::size_t>(written) == line.size()) return std::nullopt;
    const bool undone = locked && ::ftruncate(file->number(), ::lseek(file->number(), 0, SEEK_CUR) - written) == 0;
    return undone ? Failure::of_errno(path, ENOSPC) : Failure{path, "only a part of the line was written"};
}

} // namespace oomwhy
