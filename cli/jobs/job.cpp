#include "jobs/job.h"

#include "base/format.h"

#include <algorithm>

namespace oomwhy {

std::optional<Bytes> Run::memory() const {
    const auto memory = tres_memory(alloc_tres.empty() ? requested_tres : alloc_tres);
    return memory > Bytes() ? memory : std::nullopt;
}

std::optional<Bytes> Run::memory_per_node() const {
    const auto whole = memory();
    return whole && !alloc_tres.empty() ? std::optional(*whole / node_count()) : std::nullopt;
}

const Run* Job::hit_run() const {
    const auto found = std::find_if(runs.rbegin(), runs.rend(), std::mem_fn(&Run::was_hit));
    return found == runs.rend() ? nullptr : &*found;
}

bool Job::is_output_checked() const {
    return !outputs.empty() && std::all_of(outputs.begin(), outputs.end(), std::mem_fn(&JobOutput::is_checked));
}

std::string_view Job::stuck_reason() const {
    const Run* hit = hit_run();
    return last().has_started() || hit == nullptr || !hit->record ? std::string_view() : hit->record->stuck;
}

// Snakemake names all the jobs of a workflow by one UUID, which tells nobody anything.
std::string Job::work_name() const {
    if (rule.empty() || rule == name) return name;
    const bool has_uuid = name.size() >= 36 && std::count(name.begin(), name.end(), '-') >= 4;
    return has_uuid ? "rule " + rule : format("{} (rule {})", name, rule);
}

Fault fault_of(const Run& run) {
    const Incident* incident = run.incident();
    if (incident == nullptr) return Fault::unknown;
    switch (run.record->cause().value()) {
    case Cause::job_limit:
    case Cause::step_limit:
    case Cause::stalled: return incident->advice.hint == Hint::tell_administrators ? Fault::site : Fault::request;
    case Cause::near_limit:
    case Cause::nested_limit: return Fault::request;
    case Cause::parent_limit: return Fault::site;
    case Cause::node_memory:
        if (const auto within = incident->kill()->within_allocation) return *within ? Fault::site : Fault::request;
        return Fault::unknown;
    default: return Fault::unknown;
    }
}

} // namespace oomwhy
