#include "diagnosis/incident.h"

#include "diagnosis/audit.h"

#include <sys/wait.h>

#include <csignal>

namespace oomwhy {
namespace {

std::optional<Bytes> finite(const Reading<Bytes>& limit) {
    return limit && !limit->is_unlimited() ? limit.optional() : std::nullopt;
}

std::optional<Bytes> other_steps_of(const StepMemory& memory) {
    if (!memory.job.usage || !memory.whole_step_usage) return std::nullopt;
    return *memory.job.usage - *memory.whole_step_usage;
}

// A peak includes file cache, so it can show that the job was within its allocation but not that it was over.
std::optional<bool> was_within(Bytes allocated, const CgroupMemory& job, const std::optional<Victim>& victim) {
    if (allocated == Bytes()) return std::nullopt;
    if (job.limit && *job.limit <= allocated) return true;
    if (job.peak && *job.peak <= allocated) return true;
    if (victim && victim->held && *victim->held > allocated) return false;
    if (job.stat && job.stat->anonymous + job.stat->shared > allocated) return false;
    return std::nullopt;
}

// Only a snapshot of the job or a part of it may be shown: any other lists other people's processes.
void add_memory_use(Incident& incident, const KernelSnapshot* snapshot,
                    std::initializer_list<const CgroupMemory*> after_kill) {
    if (snapshot != nullptr) incident.largest = snapshot->groups;
    if (snapshot != nullptr && snapshot->stat && snapshot->stat->accounts_for(snapshot->usage)) {
        incident.in_use = InUse{*snapshot->stat, snapshot->swap, false};
        return;
    }
    // A victim's pages leave the statistics before they leave the usage.
    const Bytes being_freed = incident.victim ? incident.victim->held.value_or(Bytes::unlimited()) : Bytes::unlimited();
    for (const CgroupMemory* memory : after_kill) {
        if (!memory->stat || (memory->usage && !memory->stat->accounts_for(*memory->usage - being_freed))) continue;
        if (incident.in_use && incident.in_use->stat.shared >= memory->stat->shared) continue;
        incident.in_use = InUse{*memory->stat, std::nullopt, true};
    }
}

} // namespace

std::optional<Incident> diagnose_kill(const KillEvidence& evidence, const Allocation& allocation) {
    const auto verdict = decide(evidence);
    if (!verdict) return std::nullopt;
    Incident incident;
    incident.verdict = *verdict;
    const KernelSnapshot* snapshot = nullptr;
    if (evidence.record) {
        incident.processes = 1;
        incident.victim = Victim{evidence.record->name, evidence.record->pid, evidence.record->held};
        if (evidence.record->snapshot) snapshot = &*evidence.record->snapshot;
    } else if (!evidence.kills_whole_step) {
        incident.processes = *evidence.kills;
    }

    const StepMemory& memory = evidence.memory;
    switch (verdict->cause) {
    case Cause::job_limit:
        incident.limit = finite(memory.job.limit);
        incident.other_steps = other_steps_of(memory);
        add_memory_use(incident, snapshot, {&memory.job, &memory.step}); // The job's can lag behind its step's.
        break;
    case Cause::step_limit:
        incident.limit = finite(memory.step.limit);
        add_memory_use(incident, snapshot, {&memory.step});
        break;
    case Cause::nested_limit: add_memory_use(incident, snapshot, {}); break;
    default:
        if (verdict->cause == Cause::parent_limit && !verdict->certain) incident.limit = finite(memory.parent_limit);
        incident.peak = memory.job.peak.optional();
        if (const auto share = job_share(allocation)) {
            incident.within_allocation = was_within(*share, memory.job, incident.victim);
        }
    }
    if (snapshot != nullptr && verdict->cause != Cause::undetermined) incident.limit = snapshot->limit;
    return incident;
}

Incident diagnose_stall(const Stall& stall, const StepMemory& memory) {
    Incident incident;
    incident.verdict = {Cause::stalled};
    incident.stall = stall;
    incident.limit = stall.limit;
    const CgroupMemory& full = stall.at_step_limit ? memory.step : memory.job;
    if (full.stat) incident.in_use = InUse{*full.stat, std::nullopt, false};
    if (!stall.at_step_limit) incident.other_steps = other_steps_of(memory);
    return incident;
}

bool is_low_ulimit(int wait_status, std::optional<Bytes> address_space, const Reading<Bytes>& allocated) {
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    const bool failed_by_itself =
        signal == 0 ? WEXITSTATUS(wait_status) != 0 : signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS;
    return failed_by_itself && address_space && allocated && *address_space < *allocated;
}

} // namespace oomwhy
