#pragma once

#include "base/reading.h"

#include <vector>

namespace oomwhy {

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
