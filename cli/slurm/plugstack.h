// Where plugstack.conf is, and the plugins that it names.
#pragma once

#include "base/reading.h"
#include "slurm/config.h"

#include <vector>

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

struct PluginLine {
    std::string place; // "FILE:LINE"
    bool required = false;
    std::string path;
    std::vector<std::string> arguments;
    // Slurm is stricter than this reader: where it would skip this line, or an `include` above it, and why.
    std::optional<std::string> unread_by_slurm;
    // The place of a relative `include` above it, of a file that a configless controller does not send.
    std::optional<std::string> unsent_include = {};
};

// "optional /usr/lib/slurm/spank_oomwhy.so comment=off" or "include /etc/slurm/plugstack.conf.d/*.conf"
// The first line that names the plugin, includes followed.
Reading<PluginLine> find_plugin_line(const std::string& path);

} // namespace oomwhy
