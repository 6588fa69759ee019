#include "report/merge.h"

#include "report/ok_record.h"
#include "report/record.h"

namespace oomwhy {
namespace {

int rank_of(const Record& record) {
    return record.is_ok ? 0 : record.cause == Cause::stalled ? 1 : record.cause == Cause::near_limit ? 2 : 3;
}

bool advises_job(const Record& record) {
    return !record.is_ok && record.field("step_alloc").empty() && record.cause != Cause::step_limit;
}

} // namespace

bool advises_more(const Record& added, const Record& standing) {
    const auto size = parse_slurm_size(added.field("try"));
    const auto standing_size = parse_slurm_size(standing.field("try"));
    return size && standing_size && advises_job(added) == advises_job(standing) &&
           added.field("option") == standing.field("option") && *size > standing_size->percent(110);
}

Record merge_records(const std::optional<Record>& standing, const Record& added) {
    if (!standing || standing->run() < added.run()) return added;
    if (standing->run() > added.run() || rank_of(*standing) > rank_of(added)) return *standing;
    if (rank_of(*standing) < rank_of(added)) return added;
    if (added.is_ok) {
        const Bytes peak = peak_in(added).value_or(Peak{}).size;
        return peak > peak_in(*standing).value_or(Peak{}).size.percent(peak_tolerance_percent) ? added : *standing;
    }
    Record merged = *standing;
    if (merged.field("lost_task").empty() && merged.field("step") == added.field("step"))
        set_record_key(merged, "lost_task", added.field("lost_task"));
    if (!advises_more(added, merged)) return merged;
    for (const char* key : {"try", "ceiling", "ceiling_by", "max_per_cpu"})
        set_record_key(merged, key, added.field(key));
    // The rest of the record is of another kill than these would be.
    for (const char* key : {"basis", "untouched", "lasts", "leads_to"}) set_record_key(merged, key, "");
    return merged;
}

bool record_stands(const SplitComment& comment, Cause cause, std::uint32_t run) {
    if (!comment.record || comment.record->run() < run) return false;
    return comment.record->run() > run || rank_of(*comment.record) >= rank_of({cause, {}, {}});
}

} // namespace oomwhy
