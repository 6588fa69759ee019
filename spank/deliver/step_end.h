// What is known of a step once its tasks have ended.
#pragma once

#include "diagnosis/finding.h"

#include <map>

namespace oomwhy {

struct StepUsage {
    CgroupMemory memory;
    std::optional<Bytes> peak; // Without file cache.
};

struct StepEnd {
    std::map<std::uint32_t, int> wait_statuses; // By rank.
    std::optional<FullTmpfs> full_tmpfs;        // At a task's bus error.
    std::optional<StepMemory> limits;           // If they are to be audited.
    std::optional<StepUsage> usage;             // If it is to be told.
    // For a retry.
    bool job_had_oom = false;
    std::optional<Kill> kill_in_other_step;
    std::vector<std::string> swap_limit_files;
};

} // namespace oomwhy
