#include "jobs/next_size.h"

#include "jobs/later_runs.h"
#include "jobs/run_shape.h"
#include "jobs/verdict.h"
#include "policy/input_sizing.h"
#include "policy/next_size.h"

#include <algorithm>

namespace oomwhy {
namespace {

using NeedKind = RunNeed::Kind;
using SizeSource = RunEvidence::Source;

std::optional<std::pair<SizeSource, Bytes>> size_after_kill(const Run& run, const RunShape& shape, RunShape::Per per) {
    if (const auto size = run.advised ? shape.from_request(*run.advised, per) : std::nullopt)
        return {{SizeSource::report, *size}};
    const auto had = shape.had(per);
    if (!had) return std::nullopt;
    return calls_for_more(run) ? std::pair(SizeSource::guess, request_after_kill(*had))
                               : std::pair(SizeSource::no_cure, *had);
}

std::optional<std::pair<NeedKind, Bytes>> size_by_use(const Job& job, const Run& run, const RunShape& shape,
                                                      RunShape::Per per) {
    const auto had = shape.had(per);
    const auto exact = run.peak ? shape.from_node(run.peak->size, per, run.peak_node_memory) : std::nullopt;
    auto used = exact ? exact : shape.max_rss(per);
    // Its steps took turns, and are to run at once.
    if (used && had && job.blocking_step) used = std::min(*used * job.blocking_step->steps_at_once, *had);
    if (used && run.state != RunState::completed) return {{NeedKind::unfinished, *used}};
    if (exact) return {{run.peak->is_sampled ? NeedKind::sampled_peak : NeedKind::peak, *used}};
    if (used && job.measurement.is_peak) return {{NeedKind::with_cache, *used}};
    if (used && shape.has_enough_samples()) return {{NeedKind::slurm_sample, *used}};
    if (had && run.state == RunState::completed) return {{NeedKind::enough, up_to_mib(*had)}};
    return std::nullopt;
}

bool is_of_completed_run(const RunEvidence& evidence) {
    return evidence.need.kind != NeedKind::killed && evidence.need.kind != NeedKind::unfinished;
}

// Once a later run of the same work has completed, a kill may be an outlier. If that run had more, the kill only shows
// what was too little.
void weigh_kill(RunEvidence& kill, std::optional<Bytes> later_had) {
    constexpr double above_kill_percent = 110;
    RunNeed& need = kill.need;
    const bool is_outgrown = need.had && later_had > need.had;
    need.must_fit = kill.is_to_be_rerun && !is_outgrown;
    if (!is_outgrown) return;
    need.size = std::min({need.size, round_up_request(need.had->percent(above_kill_percent)), *later_had});
    kill.source = SizeSource::outgrown;
}

void weigh_kills_against_later_jobs(std::vector<RunEvidence>& runs) {
    std::vector<LaterRuns::Attempt> completed;
    for (const RunEvidence& one : runs) {
        if (is_of_completed_run(one) && one.start) completed.push_back({one.id.task, *one.start, one.need.had});
    }
    const LaterRuns later_runs(std::move(completed));
    for (RunEvidence& one : runs) {
        if (!one.need.must_fit || !one.end) continue;
        if (const auto* later = later_runs.after(one.id.task, *one.end)) weigh_kill(one, later->had);
    }
}

// Once the same job has gone on to a larger peak, its kill tells nothing more, and would count that run twice.
void drop_kills_of_measured_jobs(std::vector<RunEvidence>& runs) {
    using Key = std::pair<std::uint32_t, std::optional<std::uint32_t>>;
    std::map<Key, Bytes> peaks;
    for (const RunEvidence& one : runs) {
        if (one.need.kind == NeedKind::killed) peaks[{one.id.number, one.id.task}];
    }
    for (const RunEvidence& one : runs) {
        const auto found = one.need.is_recorded_peak() ? peaks.find({one.id.number, one.id.task}) : peaks.end();
        if (found != peaks.end()) found->second = one.need.size;
    }
    const auto is_needless = [&peaks](const RunEvidence& one) {
        return one.need.kind == NeedKind::killed && one.need.had && peaks[{one.id.number, one.id.task}] > *one.need.had;
    };
    runs.erase(std::remove_if(runs.begin(), runs.end(), is_needless), runs.end());
}

} // namespace

void SizeEvidence::add(const Job& job, bool is_to_be_rerun) {
    const std::size_t first = runs_.size();
    for (const Run& run : job.runs) {
        const RunShape shape(job, run);
        const auto after_kill = run.was_short() ? size_after_kill(run, shape, per_) : std::nullopt;
        const auto shown = after_kill         ? std::pair(NeedKind::killed, up_to_mib(after_kill->second))
                           : !run.was_short() ? size_by_use(job, run, shape, per_)
                                              : std::nullopt;
        if (!shown) continue;
        const auto had = shape.had(per_);
        runs_.push_back({{shown->first, shown->second, had ? std::optional(up_to_mib(*had)) : std::nullopt,
                          run.was_short(), shape.max_rss(per_), job.size_keys.input},
                         after_kill ? after_kill->first : SizeSource::report,
                         job.id,
                         shape.shares_on_node(per_),
                         run.start,
                         run.end,
                         fault_of(run) == Fault::site,
                         is_to_be_rerun});
    }
    // Accounting can lack the end of a run that was requeued.
    for (std::size_t index = first; index < runs_.size() && is_of_completed_run(runs_.back()); ++index) {
        if (runs_[index].need.must_fit) weigh_kill(runs_[index], runs_.back().need.had);
    }
}

std::optional<NextSize> SizeEvidence::next_size(std::optional<Bytes> input) const {
    const std::vector<NextSize> sizes = next_sizes({input});
    return sizes.empty() ? std::nullopt : std::optional(sizes.front());
}

std::vector<NextSize> SizeEvidence::next_sizes(const std::vector<std::optional<Bytes>>& inputs) const {
    std::vector<RunEvidence> runs = runs_;
    drop_kills_of_measured_jobs(runs);
    weigh_kills_against_later_jobs(runs);
    const bool has_completed = std::any_of(runs.begin(), runs.end(), is_of_completed_run);
    std::vector<RunNeed> needs;
    needs.reserve(runs.size());
    std::uint64_t shares = runs.empty() ? 1 : runs[0].shares;
    for (RunEvidence& one : runs) {
        RunNeed& need = one.need;
        if (has_completed && one.is_sites_fault && !one.is_to_be_rerun)
            need = {NeedKind::unfinished, need.max_rss.value_or(Bytes()), need.had, false, need.max_rss};
        needs.push_back(need);
        shares = std::min(shares, one.shares);
    }
    const InputSizing policy(std::move(needs), shares);
    std::vector<NextSize> sizes;
    for (const auto& input : inputs) {
        const auto sizing = policy.size_for(input);
        if (!sizing) return {};
        sizes.push_back({{per_, sizing->request}, *sizing, runs[sizing->deciding_run], runs.size() - sizing->runs});
    }
    return sizes;
}

} // namespace oomwhy
