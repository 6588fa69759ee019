#include "jobs/unused.h"

#include "base/format.h"
#include "jobs/run_shape.h"

#include <algorithm>
#include <numeric>

namespace oomwhy {
namespace {

// File cache grows until the limit stops it, so a peak this near the limit says nothing of the need.
constexpr double full_of_cache_percent = 90;

std::optional<RunUse> use_of(const Job& job, const Run& run) {
    const RunShape shape(job, run);
    const Measurement& measurement = job.measurement;
    const auto had = run.memory_per_node();
    if (!had || !has_ended(run.state) || !run.start || run.end < run.start) return std::nullopt;
    // A job that was cancelled while it waited has times too.
    if (run.steps.empty() && run.end == run.start) return std::nullopt;
    RunUse use;
    use.had = *had;
    use.has_several_nodes = run.node_count() > 1;
    if (run.was_short()) {
        // Any other limit can be reached with much of the job's memory unused.
        const bool was_full =
            fault_of(run) == Fault::request && (run.code == Code::job_limit || run.code == Code::node_memory);
        if (was_full) use.basis = UseBasis::peak;
    } else if (run.peak) {
        use.basis = UseBasis::peak;
        use.used = run.peak->size;
    } else if (measurement.is_peak || shape.has_enough_samples()) {
        use.used = shape.max_rss(MemoryRequest::Per::node);
        const bool is_full = measurement.is_peak && use.used >= had->percent(full_of_cache_percent);
        if (use.used && !is_full) use.basis = measurement.is_peak ? UseBasis::with_cache : UseBasis::sampled;
    }
    const auto seconds = static_cast<std::uint64_t>(*run.end - *run.start);
    use.node_seconds = run.node_count() * seconds;
    use.core_seconds = tres_count(run.alloc_tres, "cpu").value_or(0) * seconds;
    use.end = *run.end;
    use.is_lost = run.was_short() && run.state != RunState::completed;
    use.owners_request = shape.owners_request();
    const auto mib_seconds = [&](Bytes size) {
        const std::uint64_t whole = size.count() / Bytes::mib(1).count() * use.node_seconds;
        return whole - std::min(whole, run.mib_seconds_given_back);
    };
    use.held_mib_seconds = mib_seconds(*had);
    if (use.used && use.basis != UseBasis::unknown) use.unused_mib_seconds = mib_seconds(*had - *use.used);
    return use;
}

} // namespace

std::vector<RunUse> uses_of(const Job& job) {
    std::vector<RunUse> uses;
    for (const Run& run : job.runs) {
        if (const auto use = use_of(job, run)) uses.push_back(*use);
    }
    return uses;
}

void UseTotals::add(const RunUse& use) {
    ++runs_by_basis[static_cast<std::size_t>(use.basis)];
    has_several_nodes = has_several_nodes || use.has_several_nodes;
    held_mib_seconds += use.held_mib_seconds;
    unused_mib_seconds += use.unused_mib_seconds;
    sized_runs += use.owners_request ? 1 : 0;
    if (use.owners_request > use.had) {
        const auto spared = static_cast<std::int64_t>((*use.owners_request - use.had).whole_mib() * use.node_seconds);
        spared_mib_seconds += use.is_lost ? -static_cast<std::int64_t>(use.held_mib_seconds) : spared;
    }
    if (!use.is_lost) return;
    ++lost_runs;
    lost_mib_seconds += use.held_mib_seconds;
    lost_core_seconds += use.core_seconds;
}

void UseTotals::add(const UseTotals& other) {
    for (std::size_t basis = 0; basis < runs_by_basis.size(); ++basis)
        runs_by_basis[basis] += other.runs_by_basis[basis];
    has_several_nodes = has_several_nodes || other.has_several_nodes;
    held_mib_seconds += other.held_mib_seconds;
    unused_mib_seconds += other.unused_mib_seconds;
    sized_runs += other.sized_runs;
    spared_mib_seconds += other.spared_mib_seconds;
    lost_runs += other.lost_runs;
    lost_mib_seconds += other.lost_mib_seconds;
    lost_core_seconds += other.lost_core_seconds;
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

std::optional<std::uint64_t> known_unused(const UseTotals& totals) {
    return bound_of_unused(totals) == Bound::unknown ? std::nullopt : std::optional(totals.unused_mib_seconds);
}

std::string name_of_work(const Job& job) {
    return job.work_name() + (job.id.part ? format(" (part {})", *job.id.part) : "");
}

void Work::add(const Job& job) {
    const std::vector<RunUse> added = uses_of(job);
    if (added.empty()) return;
    asked = added.front().owners_request.value_or(added.front().had);
    is_sized = added.front().owners_request.has_value();
    for (const RunUse& use : added) totals.add(use);
    uses.insert(uses.end(), added.begin(), added.end());
    evidence.add(job);
}

Waste waste_of(const Work& work) {
    using Kind = RunNeed::Kind;
    Waste waste = {work.evidence.next_size()};
    const auto is_recorded = [](const RunUse& use) { return use.basis == UseBasis::peak && use.used; };
    const bool has_peaks = std::any_of(work.uses.begin(), work.uses.end(), is_recorded);
    std::vector<Bytes> peaks;
    for (const RunUse& use : work.uses) {
        if (has_peaks ? is_recorded(use) : use.used.has_value()) peaks.push_back(*use.used);
    }
    if (!peaks.empty()) {
        waste.peaks = spread_of(std::move(peaks));
        waste.peak_bound = has_peaks                                      ? Bound::exact
                           : work.totals.runs_with(UseBasis::sampled) > 0 ? Bound::at_least
                                                                          : Bound::at_most;
    }
    if (!waste.next) return waste;
    const Bytes size = waste.next->request.size;
    const Kind kind = waste.next->deciding.need.kind;
    const bool is_blind = kind == Kind::enough || (kind == Kind::with_cache && waste.next->sizing.is_capped &&
                                                   work.totals.runs_with(UseBasis::unknown) > 0);
    waste.only_repeats_request = is_blind && size >= work.asked;
    for (const RunUse& use : work.uses) {
        if (size < work.asked && !work.is_sized)
            waste.saved_mib_seconds += (use.had - size).count() / Bytes::mib(1).count() * use.node_seconds;
    }
    return waste;
}

Spread spread_of(std::vector<Bytes> sizes) {
    std::sort(sizes.begin(), sizes.end());
    return {sizes.front(), (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2, sizes.back()};
}

} // namespace oomwhy
