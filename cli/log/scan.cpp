#include "log/scan.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "log/scanner.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {
namespace {

// Scanning a compressed log would find nothing, which would read as good news.
const char* decompressor_for(std::string_view start) {
    if (starts_with(start, "\x1f\x8b")) return "zcat";
    if (starts_with(start, "\xfd\x37zXZ")) return "xzcat";
    if (starts_with(start, "\x28\xb5\x2f\xfd")) return "zstdcat";
    if (starts_with(start, "PK\x03\x04")) return "unzip -p";
    return starts_with(start, "BZh") && contains(start.substr(0, 10), "1AY&SY") ? "bzcat" : nullptr;
}

Reading<LogFindings> scan_path(const std::string& path, bool may_be_pipe) {
    struct stat status = {};
    const int error = ::stat(path.c_str(), &status) == 0 ? 0 : errno;
    if (error != 0) return Failure::of_errno(path, error);
    if (S_ISDIR(status.st_mode)) return Failure::of_errno(path, EISDIR);
    if (!S_ISREG(status.st_mode) && !(may_be_pipe && S_ISFIFO(status.st_mode))) {
        const char* type = S_ISFIFO(status.st_mode) ? "FIFO" : S_ISSOCK(status.st_mode) ? "socket" : "device";
        return Failure{path, format("it is a {}, not a file", type), 0};
    }
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file) return file.failure();
    auto findings = scan_log_descriptor(file->number(), path);
    if (findings && findings->line_count == 0 && S_ISFIFO(status.st_mode)) {
        return Failure{path, "it is a pipe, and nothing was written to it", 0};
    }
    return findings;
}

} // namespace

Reading<LogFindings> scan_log_file(const std::string& path) {
    return scan_path(path, false);
}

Reading<LogFindings> scan_log_file_or_pipe(const std::string& path) {
    return scan_path(path, true);
}

Reading<LogFindings> scan_log_descriptor(int descriptor, const std::string& name) {
    LogScanner scanner;
    std::array<char, 1U << 16U> buffer;
    for (bool is_first = true;;) {
        const ssize_t size = ::read(descriptor, buffer.data(), buffer.size());
        const int error = errno;
        if (size == 0) return scanner.finish(name);
        if (size > 0) {
            const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
            if (const char* program = std::exchange(is_first, false) ? decompressor_for(bytes) : nullptr) {
                return Failure{name, format("it is compressed: use `{} FILE | oomwhy log -`", program), 0};
            }
            scanner.add(bytes);
        } else if (error == EAGAIN) {
            pollfd readable = {descriptor, POLLIN, 0};
            ::poll(&readable, 1, -1);
        } else if (error != EINTR) {
            return Failure::of_errno(name, error);
        }
    }
}

} // namespace oomwhy
