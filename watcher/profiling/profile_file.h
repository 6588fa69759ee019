#pragma once

#include "base/reading.h"
#include "model/profile.h"

#include <sys/types.h>

namespace oomwhy {

// A node's file of a profile. Only a process that runs as the job's owner uses this, and it can wait for ever.
struct ProfileFile {
    std::string directory; // Absolute. It and the one above it are made if they are missing.
    ProfileHeader header;
    mode_t umask = 077;

    // A file that would grow too large is thinned. No link is followed to the directory or the file.
    std::optional<Failure> append(const std::string& lines) const;
};

} // namespace oomwhy
