// What follows from an incident once the allocation is known.
#pragma once

#include "diagnosis/audit.h"
#include "diagnosis/incident.h"

namespace oomwhy {

enum class Hint {
    none,
    more_memory,
    fewer_processes,
    files_in_memory,
    slow_writes,
    other_steps,
    nested_limit,
    tell_administrators,
    resubmit,
    ask_for_what_it_uses,
    memory_binding,
};
constexpr Names<Hint, 11> hint_names = {
    {"none", "more", "fewer", "files", "writes", "steps", "nested", "admin", "resubmit", "request", "binding"}};

struct Advice {
    Audit job;
    std::optional<Audit> step; // If it was the step's own limit.
    std::optional<SwapAudit> swap;
    Hint hint = Hint::none;
    std::optional<MemoryRequest> next_request;
    bool has_whole_node = false;
};

struct LimitsAtStart {
    Reading<Bytes> job, step;
};

Advice advise(const Incident& incident, const StepMemory& memory, const LimitsAtStart& start,
              const Allocation& allocation);

// The least of 100M, 150M, 200M, ... 1G, 1.5G, 2G, 3G, 4G, 6G, ... that holds `size`.
Bytes round_up_request(Bytes size);

} // namespace oomwhy
