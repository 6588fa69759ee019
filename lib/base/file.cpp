#include "base/file.h"

#include <unistd.h>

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
    constexpr std::size_t most = 16U << 20U;
    const auto file = Descriptor::open(path);
    if (!file) return file.failure();
    std::string text;
    HeldFile::Buffer buffer;
    while (text.size() < most) {
        const ssize_t size = ::read(file->number(), buffer.data(), buffer.size());
        const int error = errno;
        if (size == 0) return text;
        if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
        if (size < 0 && error != EINTR) return Failure::of_errno(path, error);
    }
    return Failure::of_errno(path, EFBIG);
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
