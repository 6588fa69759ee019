// Finding logs, and reading them for what they say about memory. logs/render.h prints the findings.
#pragma once

#include "base/reading.h"
#include "logs/findings.h"

namespace oomwhy {

// A small file can expand without end.
constexpr Bytes most_decompressed = Bytes::gib(2);

// Each of these two reads gzip, xz, zstd and bzip2 too.
// Anything but a regular file is refused unopened, so a FIFO or a device cannot hang it. With `may_be_pipe`, a pipe is
// read to its end, as from `<(dmesg)`, but it does not wait for a FIFO's writer to appear.
Reading<LogFindings> scan_log_file(const std::string& path, bool may_be_pipe = false);
// Reads to the end. `name` is the file's in findings and errors.
Reading<LogFindings> scan_log_descriptor(int descriptor, const std::string& name, Bytes limit = most_decompressed);

struct DirectoryLogs {
    std::vector<std::string> paths; // In order of name.
    std::vector<Failure> unread;    // Directories that could not be listed.
    std::uint64_t passed_over = 0;  // Data, scripts and the like.
};
// At any depth. No link to a directory is followed.
DirectoryLogs logs_in(const std::string& directory);

} // namespace oomwhy
