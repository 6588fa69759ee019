#include "submitting/cache_directory.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

namespace oomwhy {
namespace {

[[noreturn]] void throw_unwritable(const std::string& path) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + printable(path, 200));
}

std::string seal_for(std::string_view bytes) {
    return format("oomwhy " OOMWHY_VERSION " {}", std::hash<std::string_view>()(bytes));
}

} // namespace

CacheDirectory::CacheDirectory() : path_(variable("XDG_CACHE_HOME")) {
    if (!starts_with(path_, "/")) path_ = std::string(variable("HOME")) + "/.cache";
    // Under sudo, HOME can be another user's.
    struct stat status {};
    const std::string above = path_.substr(0, path_.rfind('/') + 1);
    const bool may_make = ::getuid() != 0 || (::stat(above.c_str(), &status) == 0 && status.st_uid == 0);
    for (const char* part : {"", "/oomwhy", "/sizes"}) {
        path_ += part;
        if (may_make && ::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_unwritable(path_);
    }
    if (::stat(path_.c_str(), &status) == 0 && status.st_uid == ::getuid()) return;
    errno = EACCES;
    throw_unwritable(path_);
}

Descriptor CacheDirectory::open(const std::string& name) const {
    Descriptor file(::open((path_ + '/' + name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file) throw_unwritable(path_);
    return file;
}

std::optional<std::string> CacheDirectory::read_bytes(const std::string& name) const {
    constexpr std::size_t longest = 16U << 20U;
    const auto text = read_part_of_file(path_ + '/' + name, FilePart::start, longest);
    std::string_view bytes = text ? *text : std::string_view();
    const std::string_view seal = take_until(bytes, '\n');
    return seal == seal_for(bytes) ? std::optional(std::string(bytes)) : std::nullopt;
}

void CacheDirectory::write_bytes(const std::string& name, const std::string& bytes) const {
    const std::string text = seal_for(bytes) + '\n' + bytes;
    std::string temporary = path_ + "/new-XXXXXX";
    const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
    errno = file ? ENOSPC : errno; // A short write sets none.
    if (file && ::write(file.number(), text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
        std::rename(temporary.c_str(), (path_ + '/' + name).c_str()) == 0)
        return;
    const int error = errno;
    ::unlink(temporary.c_str());
    errno = error;
    throw_unwritable(path_);
}

} // namespace oomwhy
