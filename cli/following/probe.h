// The part of `oomwhy watch` that runs on each node, in a step of the job.
#pragma once

#include "jobs/current_use.h"

namespace oomwhy {

// Answers each line on its stdin with the job's use on this node. It ends with its stdin, or as soon as the job is
// short of room. Whatever happens it ends well, since a step that fails would show in the job's accounting.
void run_probe();

struct ProbeAnswer {
    std::optional<MemoryUse> use;
    std::string why_it_left; // Where there is no use.
};
// "use n1 104857600 209715200", which follows any of its steps' "use n1 47185920 52428800 0", or "left n1 REASON".
// Nothing for any other line, as from a TaskProlog.
std::optional<ProbeAnswer> parse_probe_answer(std::string_view line);

} // namespace oomwhy
