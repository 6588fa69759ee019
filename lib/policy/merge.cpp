#include "policy/merge.h"

#include "policy/peak.h"

namespace oomwhy {
namespace {

int rank_of(std::optional<Cause> cause) {
    return !cause ? 0 : cause == Cause::stalled ? 1 : cause == Cause::near_limit ? 2 : 3;
}

// By more than a rounding.
bool advises_more(const Incident& added, const Incident& standing) {
    const auto request = added.advice.next_request();
    const auto standing_request = standing.advice.next_request();
    return request && standing_request && is_at_step_limit(added.finding) == is_at_step_limit(standing.finding) &&
           request->per == standing_request->per && request->size > standing_request->size.percent(110);
}

} // namespace

Record merge_records(const std::optional<Record>& standing, const Record& added) {
    if (!standing || standing->run < added.run) return added;
    if (standing->run > added.run || rank_of(standing->cause()) > rank_of(added.cause())) return *standing;
    if (rank_of(standing->cause()) < rank_of(added.cause())) return added;
    if (const NodePeak* peak = added.peak())
        return peak->peak.size > standing->peak()->peak.size.percent(peak_tolerance_percent) ? added : *standing;
    Record merged = *standing;
    if (!merged.lost_task && merged.where().step == added.where().step) merged.lost_task = added.lost_task;
    if (!advises_more(*added.incident(), *merged.incident())) return merged;
    Advice& advice = std::get<Incident>(merged.subject).advice;
    const Advice& larger = added.incident()->advice;
    advice.next_size = larger.next_size;
    advice.ceiling = larger.ceiling;
    advice.max_per_cpu = larger.max_per_cpu;
    // The rest of the record is of another kill than these would be.
    advice.basis.reset();
    advice.lasts.reset();
    advice.need_at_time_limit.reset();
    return merged;
}

bool record_stands(const SplitComment& comment, Cause cause, std::uint32_t run) {
    if (!comment.record || comment.record->run < run) return false;
    return comment.record->run > run || rank_of(comment.record->cause()) >= rank_of(cause);
}

} // namespace oomwhy
