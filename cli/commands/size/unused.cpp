#include "commands/size/unused.h"

#include "commands/size/node_use.h"

#include <numeric>

namespace oomwhy {
namespace {

// File cache grows until the limit stops it, so a peak this near the limit says nothing of the need.
constexpr double full_of_cache_percent = 90;

std::optional<RunUse> use_of(const Run& run, const Measurement& measurement) {
    const auto had = run.memory_per_node();
    if (!had || !run.has_ended() || !run.start || run.end < run.start) return std::nullopt;
    // A job that was cancelled while it waited has times too.
    if (run.steps.empty() && run.end == run.start) return std::nullopt;
    RunUse use;
    use.had = *had;
    use.has_several_nodes = run.allocated("node") > std::uint64_t{1};
    if (run.was_hit()) {
        // Any other limit can be reached with much of the job's memory unused.
        const bool was_full = run.record && fault_of(run) == Fault::request &&
                              (run.record->cause() == Cause::job_limit || run.record->cause() == Cause::node_memory);
        if (was_full) use.basis = UseBasis::peak;
    } else if (run.peak) {
        use.basis = UseBasis::peak;
        use.used = run.peak->size;
    } else if (measurement.is_peak || has_enough_samples(run, measurement)) {
        use.used = most_used_on_node(run, measurement);
        const bool is_full = measurement.is_peak && use.used >= had->percent(full_of_cache_percent);
        if (use.used && !is_full) use.basis = measurement.is_peak ? UseBasis::with_cache : UseBasis::sampled;
    }
    const auto node_seconds = run.allocated("node").value_or(1) * static_cast<std::uint64_t>(*run.end - *run.start);
    const auto mib_seconds = [=](Bytes size) { return size.count() / Bytes::mib(1).count() * node_seconds; };
    use.held_mib_seconds = mib_seconds(*had);
    if (use.used && use.basis != UseBasis::unknown) use.unused_mib_seconds = mib_seconds(*had - *use.used);
    return use;
}

} // namespace

std::vector<RunUse> uses_of(const Job& job, const Measurement& measurement) {
    std::vector<RunUse> uses;
    for (const Run& run : job.earlier) {
        if (const auto use = use_of(run, measurement)) uses.push_back(*use);
    }
    if (const auto use = use_of(job.last, measurement)) uses.push_back(*use);
    return uses;
}

void UseTotals::add(const RunUse& use) {
    ++runs_by_basis[static_cast<std::size_t>(use.basis)];
    has_several_nodes = has_several_nodes || use.has_several_nodes;
    held_mib_seconds += use.held_mib_seconds;
    unused_mib_seconds += use.unused_mib_seconds;
}

void UseTotals::add(const UseTotals& other) {
    for (std::size_t basis = 0; basis < runs_by_basis.size(); ++basis)
        runs_by_basis[basis] += other.runs_by_basis[basis];
    has_several_nodes = has_several_nodes || other.has_several_nodes;
    held_mib_seconds += other.held_mib_seconds;
    unused_mib_seconds += other.unused_mib_seconds;
}

std::uint64_t UseTotals::runs() const {
    return std::accumulate(runs_by_basis.begin(), runs_by_basis.end(), std::uint64_t{0});
}

Bound bound_of_unused(const UseTotals& totals) {
    if (totals.runs_with(UseBasis::unknown) == totals.runs()) return Bound::unknown;
    const bool may_be_more =
        totals.has_several_nodes || totals.runs_with(UseBasis::with_cache) + totals.runs_with(UseBasis::unknown) > 0;
    if (totals.runs_with(UseBasis::sampled) > 0) return may_be_more ? Bound::about : Bound::at_most;
    return may_be_more ? Bound::at_least : Bound::exact;
}

} // namespace oomwhy
