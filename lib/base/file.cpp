#include "base/file.h"

#include "base/text.h"

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

namespace oomwhy {

Descriptor::~Descriptor() {
    if (number_ >= 0) ::close(number_);
}

Reading<Descriptor> Descriptor::open(const std::string& path, int flags) {
    const int number = ::open(path.c_str(), flags | O_CLOEXEC);
    const int error = errno;
    if (number < 0) return Failure::of_errno(path, error);
    return Descriptor(number);
}

Reading<std::string> read_file(const std::string& path) {
    const auto file = Descriptor::open(path);
    return file ? read_rest(*file, path) : file.failure();
}

Reading<std::string> read_rest(const Descriptor& file, const std::string& name) {
    constexpr std::size_t most = 16U << 20U;
    std::string text;
    HeldFile::Buffer buffer;
    while (text.size() < most) {
        const ssize_t size = ::read(file.number(), buffer.data(), buffer.size());
        const int error = errno;
        if (size == 0) return text;
        if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
        if (size < 0 && error != EINTR) return Failure::of_errno(name, error);
    }
    return Failure::of_errno(name, EFBIG);
}

Reading<std::string> read_part_of_file(const std::string& path, FilePart part, std::size_t most) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return Failure::of_errno(path, errno);
    if (!S_ISREG(status.st_mode)) return Failure{path, "it is not a regular file"};
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file) return file.failure();
    std::string text(std::min(most, static_cast<std::size_t>(status.st_size)), '\0');
    const off_t start = part == FilePart::start ? 0 : status.st_size - static_cast<off_t>(text.size());
    const ssize_t size = ::pread(file->number(), text.data(), text.size(), start);
    if (size < 0) return Failure::of_errno(path, errno);
    return text.substr(0, static_cast<std::size_t>(size));
}

std::optional<Failure> write_to_file(const std::string& path, std::string_view text) {
    const auto file = Descriptor::open(path, O_WRONLY);
    if (!file) return file.failure();
    if (::write(file->number(), text.data(), text.size()) >= 0) return std::nullopt;
    const int error = errno;
    return Failure::of_errno(path, error);
}

std::vector<std::string> names_in_directory(const std::string& path) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
    while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) names.emplace_back(entry->d_name);
    return names;
}

std::vector<std::string> files_matching(const std::string& pattern, bool expands_braces) {
    glob_t found{};
    ::glob(pattern.c_str(), expands_braces ? GLOB_BRACE : 0, nullptr, &found);
    std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return files;
}

void close_all_descriptors_but(const std::vector<int>& kept) {
    for (const std::string& name : names_in_directory("/proc/self/fd")) {
        const int number = parse_integer<int>(name).value_or(0);
        if (number > STDERR_FILENO && std::count(kept.begin(), kept.end(), number) == 0) ::close(number);
    }
}

HeldFile::HeldFile(const std::string& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    Buffer buffer;
    read(buffer); // The kernel allocates its own buffer at the first read.
}

std::string_view HeldFile::read(Buffer& buffer) const {
    const ssize_t size = ::pread(file_.number(), buffer.data(), buffer.size(), 0);
    return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

} // namespace oomwhy
