// Where a node's watchers and callers keep what they share. Only root can enter it, and a reboot empties it.
#pragma once

#include "base/escape.h"

#include <sys/stat.h>

namespace oomwhy {

inline std::string node_directory(const std::string& node) {
    return "/run/oomwhy/" + comment_word(node);
}

inline void make_node_directory(const std::string& directory) {
    ::mkdir(directory.substr(0, directory.rfind('/')).c_str(), S_IRWXU);
    ::mkdir(directory.c_str(), S_IRWXU);
}

} // namespace oomwhy
