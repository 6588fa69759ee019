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
};

// "optional /usr/lib/slurm/spank_oomwhy.so comment=off" or "include /etc/slurm/plugstack.conf.d/*.conf"
// The first line that names the plugin, includes followed.
Reading<PluginLine> find_plugin_line(const std::string& path);

} // namespace oomwhy
