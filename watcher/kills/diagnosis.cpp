#include "kills/diagnosis.h"

#include "policy/audit.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A step whose limit is the job's has no limit of its own, whichever of the two the kernel met first.
Verdict step_or_job(const KillEvidence& evidence) {
    const Reading<Bytes>& step = evidence.memory.step.limit;
    const Reading<Bytes>& job = evidence.memory.job.limit;
    if (!step || !job) return {Cause::step_limit, false};
    return {*step < *job ? Cause::step_limit : Cause::job_limit};
}

Verdict from_kernel_log(const KillEvidence& evidence, const KernelKill& logged) {
    if (logged.shortage == Shortage::node) return {Cause::node_memory};
    if (logged.shortage == Shortage::numa) return {Cause::numa_memory};
    if (!evidence.cgroups) {
        const bool job_has_cgroup = locate_step({CgroupVersion::v2, logged.victim_cgroup}).has_value();
        if (!job_has_cgroup) return {Cause::parent_limit, false};
        return {Cause::undetermined, true, {Cause::node_memory, Cause::numa_memory}, {evidence.cgroups.failure()}};
    }
    const StepCgroups& cgroups = *evidence.cgroups;
    if (logged.limit_cgroup == cgroups.job) return {Cause::job_limit};
    if (logged.limit_cgroup == cgroups.tasks || logged.limit_cgroup == cgroups.step) return step_or_job(evidence);
    return {is_within(logged.limit_cgroup, cgroups.tasks) ? Cause::nested_limit : Cause::parent_limit};
}

Verdict from_counters(const KillEvidence& evidence, Shortage shortage) {
    if (shortage == Shortage::node_or_numa) return {Cause::node_memory, false};

    // Another job's event can raise the parent's count.
    const std::array<std::pair<const Reading<std::uint64_t>&, Verdict>, 4> levels = {{
        {evidence.ooms.step, step_or_job(evidence)},
        {evidence.ooms.job, {Cause::job_limit}},
        {evidence.ooms.parent, {Cause::parent_limit, false}},
        {evidence.ooms.nested, {Cause::nested_limit}},
    }};
    std::vector<Verdict> risen;
    std::vector<Failure> unread;
    std::vector<Cause> quiet = {Cause::job_limit, Cause::step_limit, Cause::nested_limit, Cause::parent_limit};
    const auto keep_open = [&](Cause cause) {
        quiet.erase(std::remove(quiet.begin(), quiet.end(), cause), quiet.end());
    };
    for (const auto& [rise, verdict] : levels) {
        if (rise && *rise == 0) continue;
        keep_open(verdict.cause);
        if (verdict.cause == Cause::step_limit && !verdict.certain) keep_open(Cause::job_limit);
        if (!rise) unread.push_back(rise.failure());
        if (rise && (risen.empty() || risen.back().cause != verdict.cause)) risen.push_back(verdict);
    }

    if (unread.empty() && risen.size() == 1) return {risen[0].cause, risen[0].certain && !evidence.ooms_may_be_old};
    if (unread.empty() && risen.empty() && shortage != Shortage::cgroup) return {Cause::node_memory, false};

    Verdict verdict;
    // A log that blames a cgroup outweighs counters that blame none.
    if (shortage != Shortage::cgroup || !unread.empty() || !risen.empty()) verdict.ruled_out = quiet;
    if (shortage == Shortage::cgroup) verdict.ruled_out.push_back(Cause::node_memory);
    verdict.obstacles = {evidence.logged ? Failure{"the kernel log", "it does not say whose limit"}
                                         : evidence.logged.failure()};
    if (!evidence.cgroups) {
        verdict.obstacles.push_back(evidence.cgroups.failure());
    } else if (!unread.empty()) {
        verdict.obstacles.push_back(unread.front());
    } else if (risen.size() > 1) {
        verdict.obstacles.push_back({"the counters", "several limits were reached"});
    }
    return verdict;
}

std::optional<Bytes> finite(const Reading<Bytes>& limit) {
    return limit && !limit->is_unlimited() ? limit.optional() : std::nullopt;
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
void add_memory_use(Kill& kill, const KernelSnapshot* snapshot, std::initializer_list<const CgroupMemory*> after_kill) {
    FullLimit& limit = kill.limit;
    if (snapshot != nullptr) {
        limit.largest = snapshot->groups;
        limit.swap = snapshot->swap;
    }
    if (snapshot != nullptr && snapshot->stat && snapshot->stat->accounts_for(snapshot->usage)) {
        limit.in_use = InUse{*snapshot->stat, false, snapshot->usage};
        return;
    }
    // A victim's pages leave the statistics before they leave the usage.
    const Bytes being_freed = kill.victim ? kill.victim->held.value_or(Bytes::unlimited()) : Bytes::unlimited();
    for (const CgroupMemory* memory : after_kill) {
        if (!memory->stat || (memory->usage && !memory->stat->accounts_for(*memory->usage - being_freed))) continue;
        if (limit.in_use && limit.in_use->stat.shared >= memory->stat->shared) continue;
        limit.in_use = InUse{*memory->stat, true};
    }
}

// Go reserves over 1 GiB, and can allocate in its first thread.
constexpr std::uint64_t most_unproven_limits = 12;

// Address space is no need by itself: runtimes, threads' stacks and malloc reserve much and touch little.
void add_allocation(Victim& victim, const KernelKill& logged, const ProcessGrowth* sampled, Bytes limit,
                    const Reading<Bytes>& node_ram) {
    if (!logged.address_space || !logged.held) return;
    const Bytes touched = *logged.held + (logged.snapshot ? logged.snapshot->swap.value_or(Bytes()) : Bytes());
    const Bytes least_heap = std::max(Bytes::gib(1), limit);
    // The kernel refuses an allocation larger than the node, so that much can only be a reservation.
    const Bytes most = node_ram ? *node_ram : limit * most_unproven_limits;
    const Bytes mapped = logged.mapped_files.value_or(Bytes());
    Bytes untouched = *logged.address_space - touched - mapped;
    const bool was_sampled = sampled != nullptr && *logged.address_space >= sampled->reserved() + touched;
    if (was_sampled) {
        victim.reserves_heap = sampled->reserved() >= least_heap;
        if (*logged.address_space - sampled->size().address_space > most) return;
        ProcessGrowth growth = *sampled;
        growth.add({*logged.address_space, touched, *logged.address_space - sampled->reserved()});
        if (const auto rest = growth.still_to_touch()) {
            if (*rest <= most) victim.still_to_touch = rest;
            return;
        }
        untouched = growth.untouched();
    } else if (!logged.snapshot || !logged.snapshot->main_thread_allocated) {
        victim.reserves_heap = logged.snapshot && untouched >= least_heap * 2;
        return;
    }
    const Bytes libraries_and_stacks = mapped * 8 + Bytes::mib(4); // They go with the amount of code in use.
    if (untouched > libraries_and_stacks && untouched <= std::min(most, limit * most_unproven_limits))
        victim.still_to_touch = untouched;
}

// The kernel's table counts a shared page for each process that has touched it.
void count_shared_memory_once(Kill& kill, Bytes of_victim) {
    kill.limit.largest.clear();
    auto& rest = kill.victim->still_to_touch;
    if (rest && kill.limit.in_use) rest = *rest - (kill.limit.in_use->stat.shared - of_victim);
}

void add_trend(FullLimit& limit, const Samples& samples) {
    if (samples.history == nullptr || !limit.size) return;
    const bool has_figures = limit.in_use && !limit.in_use->after_kill;
    const Bytes at_end =
        (has_figures ? limit.in_use->stat.needed() : *limit.size) - limit.other_steps.value_or(Bytes());
    limit.trend = samples.history->trend(samples.now, at_end, *limit.size);
}

std::optional<NodeMemory> without_job(std::optional<NodeMemory> node, const CgroupMemory& job) {
    if (!node || !job.stat) return std::nullopt;
    node->processes = node->processes - job.stat->anonymous;
    node->shared = node->shared - job.stat->shared;
    return node;
}

} // namespace

std::optional<Verdict> decide(const KillEvidence& evidence) {
    const bool proven = evidence.kills ? *evidence.kills > 0 : static_cast<bool>(evidence.logged);
    if (!proven) return std::nullopt;
    if (evidence.logged && !evidence.logged->victim_cgroup.empty()) return from_kernel_log(evidence, *evidence.logged);
    return from_counters(evidence, evidence.logged ? evidence.logged->shortage : Shortage::unknown);
}

std::optional<Kill> diagnose_kill(const KillEvidence& evidence, const Allocation& allocation, const Samples& samples) {
    const auto verdict = decide(evidence);
    if (!verdict) return std::nullopt;
    Kill kill;
    kill.verdict = *verdict;
    const KernelSnapshot* snapshot = nullptr;
    if (const auto& logged = evidence.logged) {
        kill.processes = 1;
        kill.victim = Victim{logged->name, logged->pid != 0 ? std::optional(logged->pid) : std::nullopt, logged->held,
                             logged->address_space};
        if (logged->snapshot) snapshot = &*logged->snapshot;
    } else {
        if (!evidence.kills_whole_step) kill.processes = *evidence.kills;
        if (evidence.logged.failure().error != 0) kill.unread_log = evidence.logged.failure();
    }

    const StepMemory& memory = evidence.memory;
    FullLimit& limit = kill.limit;
    switch (verdict->cause) {
    case Cause::job_limit:
        limit.size = finite(memory.job.limit);
        limit.other_steps = memory.other_steps.optional();
        add_memory_use(kill, snapshot, {&memory.job, &memory.step}); // The job's can lag behind its step's.
        break;
    case Cause::step_limit:
        limit.size = finite(memory.step.limit);
        add_memory_use(kill, snapshot, {&memory.step});
        break;
    case Cause::nested_limit: add_memory_use(kill, snapshot, {}); break;
    default:
        if (verdict->cause == Cause::parent_limit && !verdict->certain) limit.size = finite(memory.parent_limit);
        if (verdict->cause == Cause::node_memory) kill.rest_of_node = without_job(samples.node, memory.job);
        kill.peak = memory.job.peak.optional();
        if (const auto share = job_share(allocation))
            kill.within_allocation = was_within(*share, memory.job, kill.victim);
    }
    if (snapshot != nullptr && verdict->cause != Cause::undetermined) limit.size = snapshot->limit;
    if (verdict->cause == Cause::job_limit || verdict->cause == Cause::step_limit) add_trend(limit, samples);
    if (!kill.victim) return kill;
    kill.victim->grew_alone = samples.victim_grew_alone && limit.trend && limit.trend->shape == Trend::Shape::steady;
    const KernelKill& logged = *evidence.logged;
    const bool held_shared_memory = logged.held && logged.shared > *logged.held / 2;
    if (const auto reached = limit.size ? limit.size : kill.peak) {
        // The samples leave out what a process shares.
        add_allocation(*kill.victim, logged, held_shared_memory ? nullptr : samples.victim, *reached,
                       allocation.node_ram);
    }
    if (held_shared_memory) count_shared_memory_once(kill, *logged.shared);
    return kill;
}

} // namespace oomwhy
