#include "jobs/digest.h"

#include "jobs/verdict.h"

#include <algorithm>

namespace oomwhy {
namespace {

KilledWork killed_work(const std::string& name, const std::vector<const KilledJob*>& uncured, const Waste& waste) {
    const KilledJob& last = **std::max_element(uncured.begin(), uncured.end(),
                                               [](const auto* a, const auto* b) { return a->end < b->end; });
    const bool is_cure = last.calls_for_more && waste.request() > last.had;
    return {name, uncured.size(), last, is_cure ? waste.request() : std::nullopt};
}

bool can_fall(const Work& work, const Waste& waste, std::uint64_t percent) {
    const auto request = waste.request();
    return !work.is_sized && request && *request < work.asked && *request * 100 <= work.asked * (100 - percent);
}

// What its owner has saved already, by asking for less than at first, does not count.
std::uint64_t still_to_save(const Work& work, Bytes request) {
    std::uint64_t saved = 0;
    for (const RunUse& use : work.uses)
        saved += (std::min(use.had, work.asked) - request).whole_mib() * use.node_seconds;
    return saved;
}

} // namespace

std::uint64_t UserDigest::killed_jobs() const {
    std::uint64_t jobs = 0;
    for (const KilledWork& one : killed) jobs += one.jobs;
    return jobs;
}

std::uint64_t UserDigest::saved_mib_seconds() const {
    std::uint64_t saved = 0;
    for (const WastefulWork& one : wasteful) saved += one.saved_mib_seconds;
    return saved;
}

void Digests::add(const Job& job) {
    Jobs& jobs = by_user_and_name_[job.user][name_of_work(job)];
    jobs.work.add(job);
    const Run& run = job.last();
    const Bytes had = run.memory_per_node().value_or(run.memory().value_or(Bytes()) /
                                                     tres_count(run.requested_tres, "node").value_or(1));
    const bool has_completed = run.state == RunState::completed;
    if (has_ended(run.state) && run.was_short() && (run.had_kill() || !has_completed)) {
        if (run.state != RunState::requeued)
            jobs.killed.push_back({job.id, run.code.value(), had, run.end.value_or(0), calls_for_more(run)});
    } else if (has_completed || !has_ended(run.state)) {
        const std::time_t start =
            run.state == RunState::pending || !run.start ? std::numeric_limits<std::time_t>::max() : *run.start;
        if (!job.id.is_of_array()) jobs.attempts.push_back({std::nullopt, start, had});
        for (const std::uint32_t task : job.id.indices()) jobs.attempts.push_back({task, start, had});
    }
}

// Jobs of one name can do different work, so a later one answers a kill only if it had what that called for.
std::vector<const KilledJob*> Digests::Jobs::uncured() const {
    if (killed.empty()) return {};
    const LaterRuns later_runs(attempts);
    std::vector<const KilledJob*> found;
    for (const KilledJob& kill : killed) {
        const auto* later = later_runs.after(kill.id.task, kill.end);
        if (later == nullptr || (kill.calls_for_more && later->had <= kill.had)) found.push_back(&kill);
    }
    return found;
}

std::vector<UserDigest> Digests::worth_a_message(const DigestThresholds& thresholds) const {
    std::vector<UserDigest> digests;
    for (const auto& [user, by_name] : by_user_and_name_) {
        UserDigest digest = {user};
        for (const auto& [name, jobs] : by_name) {
            const Waste waste = waste_of(jobs.work);
            // One name never gets advice in both directions.
            if (const auto uncured = jobs.uncured(); !uncured.empty()) {
                digest.killed.push_back(killed_work(name, uncured, waste));
            } else if (can_fall(jobs.work, waste, thresholds.percent)) {
                digest.wasteful.push_back({name, &jobs.work, waste, still_to_save(jobs.work, waste.request().value())});
            }
        }
        if (digest.killed_jobs() < thresholds.kills) digest.killed.clear();
        if (in_gb_hours(digest.saved_mib_seconds()) < thresholds.gb_hours) digest.wasteful.clear();
        std::stable_sort(digest.killed.begin(), digest.killed.end(),
                         [](const auto& a, const auto& b) { return a.jobs > b.jobs; });
        std::stable_sort(digest.wasteful.begin(), digest.wasteful.end(),
                         [](const auto& a, const auto& b) { return a.saved_mib_seconds > b.saved_mib_seconds; });
        if (!digest.killed.empty() || !digest.wasteful.empty()) digests.push_back(std::move(digest));
    }
    return digests;
}

} // namespace oomwhy
