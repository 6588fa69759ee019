#include "profiling/profile_file.h"

#include "base/file.h"
#include "policy/thinning.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

namespace oomwhy {
namespace {

constexpr mode_t profile_directory_mode = 0755, profile_file_mode = 0644;

// In a directory such as /tmp, another user may have been first to take the name.
Reading<Descriptor> open_own(int directory, const std::string& name, int flags, const std::string& path, off_t& size) {
    Descriptor file(
        ::openat(directory, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, profile_file_mode));
    struct stat status {};
    if (!file || ::fstat(file.number(), &status) != 0) return Failure::of_errno(path, errno);
    if (status.st_uid != ::getuid()) return Failure{path, "it belongs to another user"};
    // On a file server, a file that has just been replaced may have no name left.
    if (!S_ISDIR(status.st_mode) && (!S_ISREG(status.st_mode) || status.st_nlink > 1))
        return Failure{path, "it is not a plain file"};
    size = status.st_size;
    return file;
}

std::optional<Failure> write_whole(const Descriptor& file, const std::string& text, const std::string& path) {
    const ssize_t written = ::write(file.number(), text.data(), text.size());
    if (written == static_cast<ssize_t>(text.size())) return std::nullopt;
    return Failure::of_errno(path, written < 0 ? errno : ENOSPC);
}

// A reader, or a node that dies, finds either the old file or the new one.
std::optional<Failure> replace_file(int directory, const std::string& name, const std::string& text,
                                    const std::string& path) {
    const std::string new_name = name + ".new";
    ::unlinkat(directory, new_name.c_str(), 0);
    off_t size = 0;
    const auto file = open_own(directory, new_name, O_WRONLY | O_CREAT | O_EXCL, path, size);
    auto failure = file ? write_whole(*file, text, path) : file.failure();
    if (!failure &&
        (::fsync(file->number()) != 0 || ::renameat(directory, new_name.c_str(), directory, name.c_str()) != 0))
        failure = Failure::of_errno(path, errno);
    if (failure) ::unlinkat(directory, new_name.c_str(), 0);
    return failure;
}

} // namespace

std::optional<Failure> ProfileFile::append(const std::string& lines) const {
    ::umask(umask);
    off_t size = 0;
    auto opened = open_own(AT_FDCWD, directory, O_PATH | O_DIRECTORY, directory, size);
    if (!opened && opened.failure().error == ENOENT) {
        ::mkdir(directory.substr(0, directory.rfind('/')).c_str(), profile_directory_mode);
        if (::mkdir(directory.c_str(), profile_directory_mode) != 0 && errno != EEXIST)
            return Failure::of_errno(directory, errno);
        opened = open_own(AT_FDCWD, directory, O_PATH | O_DIRECTORY, directory, size);
    }
    if (!opened) return opened.failure();
    const std::string name = profile_file_name(header);
    const std::string path = directory + '/' + name;
    const auto file = open_own(opened->number(), name, O_RDWR | O_APPEND | O_CREAT, path, size);
    if (!file) return file.failure();

    // A full disk may have left half a line.
    char last = '\n';
    const bool is_within_line = size > 0 && ::pread(file->number(), &last, 1, size - 1) == 1 && last != '\n';
    const std::string added = (size == 0 ? encode_profile_header(header) : is_within_line ? "\n" : "") + lines;
    if (static_cast<std::size_t>(size) + added.size() <= most_profile_bytes(header.node_count))
        return write_whole(*file, added, path);
    // This memory is not charged to the job, so its owner must not be able to make it large.
    if (static_cast<std::size_t>(size) > 2 * most_profile_bytes(1)) return Failure::of_errno(path, EFBIG);
    const auto text = read_rest(*file, path);
    return text ? replace_file(opened->number(), name, compacted_profile(header, *text, added), path) : text.failure();
}

} // namespace oomwhy
