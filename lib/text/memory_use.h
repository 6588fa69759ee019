// The lines of a report that say what held the memory. Each is empty where it would add nothing.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// "|______/|  about 1.2 GiB for 41 min, then the limit within 60 s"
std::string history_text(const FullLimit& limit, bool utf8);
// "80 MiB of files kept in memory, 19 MiB by processes"
std::string in_use_text(const FullLimit& limit, const std::optional<Victim>& victim);
// "11 x \"worker\", 69 MiB together; \"parent\", 20 MiB"
std::string largest_text(const FullLimit& limit, const std::optional<Victim>& victim);
// "it has 1.9 GiB; outside this job, shared memory and tmpfs files held 1.1 GiB"
std::string node_text(const NodeMemory& rest_of_node);

} // namespace oomwhy
