#include "policy/sizing.h"

#include <algorithm>

namespace oomwhy {
namespace {

using NeedKind = RunNeed::Kind;

constexpr double least_margin_percent = 5;
constexpr double one_run_margin_percent = 50; // Divided by the number of runs.
constexpr double sampled_peak_margin_percent = 15;
constexpr double slurm_sample_margin_percent = 100;
constexpr double unfinished_margin_percent = 20;
constexpr double like_max_rss_percent = 110;
// slurmstepd and the program's code are charged to the job, and are in no peak.
constexpr Bytes node_margin = Bytes::mib(32);

bool is_measured(const RunNeed& run) {
    return run.is_recorded_peak() || run.kind == NeedKind::slurm_sample || run.kind == NeedKind::with_cache;
}

bool has_completed(const RunNeed& run) {
    return is_measured(run) || run.kind == NeedKind::enough;
}

Bytes with_margin(const RunNeed& run, std::size_t measured_runs, Bytes fixed_margin) {
    const double margin =
        least_margin_percent + one_run_margin_percent / static_cast<double>(std::max<std::size_t>(measured_runs, 1));
    switch (run.kind) {
    case NeedKind::peak:
    case NeedKind::with_cache: return run.size.percent(100 + margin) + fixed_margin;
    case NeedKind::sampled_peak: return run.size.percent(100 + margin + sampled_peak_margin_percent) + fixed_margin;
    case NeedKind::slurm_sample: return run.size.percent(100 + slurm_sample_margin_percent) + fixed_margin;
    case NeedKind::unfinished:
        return std::min(run.size.percent(100 + unfinished_margin_percent), run.had.value_or(Bytes::unlimited()));
    default: return run.size;
    }
}

// A run with a known peak speaks for those that Slurm saw as no larger: in them too, the rest was file cache.
std::vector<std::size_t> runs_that_count(const std::vector<RunNeed>& runs) {
    std::optional<Bytes> explained;
    for (const RunNeed& run : runs) {
        if (run.is_recorded_peak()) explained = std::max({explained, std::optional(run.size), run.max_rss});
    }
    std::vector<std::size_t> counted;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        const RunNeed& run = runs[index];
        const bool is_explained = explained && run.max_rss <= explained->percent(like_max_rss_percent);
        if (!is_explained || run.is_recorded_peak() || run.kind == NeedKind::killed) counted.push_back(index);
    }
    return counted;
}

// Runs that differ foretell a larger one, the more so the fewer they are.
Bytes margin_for_spread(Bytes deciding, std::vector<Bytes> measured) {
    const auto median = measured.begin() + static_cast<std::ptrdiff_t>((measured.size() - 1) / 2);
    std::nth_element(measured.begin(), median, measured.end());
    return (deciding - *median) / measured.size();
}

struct RankedRun {
    Bytes request;
    std::size_t index;

    bool operator<(const RankedRun& other) const {
        return request != other.request ? request < other.request : index < other.index;
    }
};

// The largest that is no outlier.
RankedRun deciding_run(std::vector<RankedRun> ranked, const std::vector<RunNeed>& runs) {
    // Runs that ended early say nothing of how rare a large one is.
    const auto completed = static_cast<std::size_t>(std::count_if(
        ranked.begin(), ranked.end(), [&](const RankedRun& one) { return has_completed(runs[one.index]); }));
    const auto percentile = ranked.end() - 1 - static_cast<std::ptrdiff_t>(completed / runs_for_each_outlier);
    std::nth_element(ranked.begin(), percentile, ranked.end());
    RankedRun deciding = *percentile;
    for (auto above = percentile; above != ranked.end(); ++above) {
        if (runs[above->index].must_fit) deciding = std::max(deciding, *above);
    }
    return deciding;
}

// The most that a completed run had, unless a run that has to fit is known to need more: by a kill, or by its swap.
Bytes proven_enough(const std::vector<RankedRun>& ranked, const RankedRun& deciding, const std::vector<RunNeed>& runs) {
    Bytes most;
    Bytes needed;
    for (const RankedRun& one : ranked) {
        const RunNeed& run = runs[one.index];
        if (has_completed(run)) most = std::max(most, run.had.value_or(Bytes::unlimited()));
        if (deciding < one) continue;
        if (run.is_recorded_peak() && run.size > run.had.value_or(run.size)) needed = std::max(needed, one.request);
        if (!has_completed(run)) needed = std::max(needed, one.request);
    }
    return needed > most ? round_up_request(needed) : most;
}

} // namespace

std::optional<Sizing> size_request(const std::vector<RunNeed>& runs, std::uint64_t shares) {
    const auto is_unfinished = [](const RunNeed& run) { return run.kind == NeedKind::unfinished; };
    if (std::all_of(runs.begin(), runs.end(), is_unfinished)) return std::nullopt;
    const std::vector<std::size_t> counted = runs_that_count(runs);
    std::vector<Bytes> measured;
    for (const std::size_t index : counted) {
        if (is_measured(runs[index])) measured.push_back(runs[index].size);
    }
    std::vector<RankedRun> ranked;
    ranked.reserve(counted.size());
    for (const std::size_t index : counted) {
        ranked.push_back({with_margin(runs[index], measured.size(), node_margin / shares), index});
    }
    const RankedRun deciding = deciding_run(ranked, runs);
    const RunNeed& decider = runs[deciding.index];

    Sizing sizing = {deciding.request, deciding.index, ranked.size()};
    // The other kinds are requests already, and may be the most that the site allows.
    if (is_measured(decider) || is_unfinished(decider)) {
        const Bytes spread = is_measured(decider) ? margin_for_spread(decider.size, std::move(measured)) : Bytes();
        const Bytes wanted = round_up_request(deciding.request + spread);
        sizing.request = std::min(wanted, proven_enough(ranked, deciding, runs));
        sizing.is_capped = sizing.request < wanted;
    }
    for (const RankedRun& one : ranked) {
        const RunNeed& run = runs[one.index];
        if (!(deciding < one) || run.size <= sizing.request) continue;
        ++sizing.outliers;
        const bool is_certain = run.kind == NeedKind::killed ? run.had >= sizing.request : run.is_recorded_peak();
        sizing.outliers_are_certain = sizing.outliers_are_certain && is_certain;
    }
    return sizing;
}

Bytes request_for_peak(const Peak& peak) {
    const RunNeed run = {peak.is_sampled ? NeedKind::sampled_peak : NeedKind::peak, peak.size, std::nullopt};
    return round_up_request(with_margin(run, 1, node_margin));
}

Bytes request_for_peak(Bytes peak) {
    return request_for_peak(Peak{peak});
}

Bytes round_up_request(Bytes size) {
    for (const Bytes step : {Bytes::gib(100), Bytes::gib(10), Bytes::gib(1), Bytes::mib(100), Bytes::mib(10)}) {
        // Two digits, or one where that is close.
        if (size >= step * 10 || up_to_multiple(size, step) <= size.percent(104)) return up_to_multiple(size, step);
    }
    return up_to_mib(size);
}

} // namespace oomwhy
