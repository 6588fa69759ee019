#pragma once

#include "slurm/config.h"

namespace oomwhy {

// Where this host gets plugstack.conf from, and so where to change it.
class PlugstackLocation {
public:
    enum class Kind {
        own,        // A file of this host alone.
        controller, // This host is the controller of a configless cluster, and sends the file to the others.
        cached,     // slurmd or sackd keeps a copy of the controller's, and writes over any change.
        fetched,    // There is no file: each command asks the controller for it.
    };

    explicit PlugstackLocation(const SlurmConfig& config);

    Kind kind() const { return kind_; }
    const std::string& file() const { return file_; }
    // Names the original of a cached "FILE" or "FILE:LINE".
    std::string original(const std::string& place) const;
    // `fix` is a change at `place`.
    std::string with_reconfigure(const std::string& place, const std::string& fix) const;

private:
    bool is_sent(const std::string& place) const;

    Kind kind_ = Kind::own;
    std::string directory_, controller_directory_, file_;
};

} // namespace oomwhy
