// Reading logs for what they say about memory. log/render.h prints the findings.
#pragma once

#include "base/reading.h"
#include "logs/findings.h"

namespace oomwhy {

// Each reads gzip, xz, zstd and bzip2 too.

// For a job's output. Anything but a regular file is refused unopened, so a FIFO or a device cannot hang it.
Reading<LogFindings> scan_log_file(const std::string& path);
// As above, but also reads a pipe to its end, as from `<(dmesg)`. It does not wait for a FIFO's writer to appear.
Reading<LogFindings> scan_log_file_or_pipe(const std::string& path);
// Reads to the end. `name` is the file's in findings and errors.
Reading<LogFindings> scan_log_descriptor(int descriptor, const std::string& name);

} // namespace oomwhy
