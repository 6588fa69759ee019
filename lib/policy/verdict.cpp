#include "policy/verdict.h"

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

} // namespace

std::optional<Verdict> decide(const KillEvidence& evidence) {
    const bool proven = evidence.kills ? *evidence.kills > 0 : static_cast<bool>(evidence.logged);
    if (!proven) return std::nullopt;
    if (evidence.logged && !evidence.logged->victim_cgroup.empty()) return from_kernel_log(evidence, *evidence.logged);
    return from_counters(evidence, evidence.logged ? evidence.logged->shortage : Shortage::unknown);
}

} // namespace oomwhy
