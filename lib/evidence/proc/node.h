// The node as a whole, in totals that tell nothing of any one user.
#pragma once

#include "base/file.h"
#include "model/evidence.h"

namespace oomwhy {

// /proc/meminfo: "MemTotal:        2014484 kB\n..."
std::optional<NodeMemory> parse_meminfo(std::string_view text);
std::optional<NodeMemory> read_node_memory();

struct NodeSize {
    Reading<Bytes> ram, swap;
};
NodeSize read_node_size();

// A tmpfs with no space left, to whose top directory the user may write. `root` is where the mounts begin.
std::optional<FullTmpfs> find_full_tmpfs(std::string_view mountinfo, const Descriptor& root, uid_t user);

} // namespace oomwhy
