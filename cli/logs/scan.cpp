#include "logs/scan.h"

#include "base/file.h"
#include "base/format.h"
#include "logs/scanner.h"
#include "logs/text_source.h"

#include <sys/stat.h>

namespace oomwhy {
namespace {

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
    const auto failure = read_text(descriptor, name, [&](std::string_view text) { scanner.add(text); });
    if (failure) return *failure;
    return scanner.finish(name);
}

} // namespace oomwhy
