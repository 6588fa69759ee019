#include "samples/process_growth.h"

#include <algorithm>
#include <utility>

namespace oomwhy {
namespace {

constexpr Bytes least_growth = Bytes::kib(256);

// In percent of what it grew by between two samples.
constexpr double most_of_growth_percent = 50;
constexpr double new_allocation_percent = 4; // A smaller rise in what is untouched is malloc's own slack.

// In percent of its size.
constexpr double telling_growth_percent = 12.5;  // Less, in one or two samples, shows nothing.
constexpr double series_growth_percent = 25;     // This much in pieces makes the next allocation one more piece,
constexpr double largest_piece_percent = 50;     // unless it is this large.
constexpr double telling_filling_percent = 12.5; // This much of old allocations filled means that it will go on.

} // namespace

void ProcessGrowth::add(ProcessSize next) {
    const Bytes growth = next.anonymous - size_.anonymous;
    const Bytes before = untouched();
    size_ = next;
    ++sample_count_;
    if (growth >= least_growth) ++samples_with_growth_;
    const Bytes after = untouched();
    // One sample without growth may be the last before a kill, taken at the limit.
    const bool rests = !std::exchange(grew_last_time_, growth >= least_growth) && !grew_last_time_;
    is_growing_ = !rests;
    if (!rests && !grew_last_time_) return;

    grown_in_pieces_ = grown_in_pieces_ + std::exchange(last_pieces_, Bytes());
    if (is_growing_ && before - after > growth.percent(most_of_growth_percent)) {
        filled_ = filled_ + (before - after);
        return;
    }
    if (after - before < growth.percent(most_of_growth_percent)) last_pieces_ = growth;
    if (after - before > std::max(growth.percent(new_allocation_percent), least_growth)) {
        never_touched_ = std::min(never_touched_.value_or(before), before);
    } else if (!is_growing_ || filled_ == Bytes()) {
        never_touched_ = after;
        filled_ = Bytes();
    }
}

std::optional<Bytes> ProcessGrowth::still_to_touch() const {
    const Bytes held = size_.anonymous;
    if (held - first_seen_ < held.percent(telling_growth_percent) && sample_count_ <= 2) return std::nullopt;
    if (!is_growing_) return Bytes();
    if (never_touched_ && untouched() > *never_touched_) {
        const Bytes rest = untouched() - *never_touched_;
        const bool is_one_of_many = last_pieces_ > Bytes() && grown_in_pieces_ >= held.percent(series_growth_percent) &&
                                    rest < held.percent(largest_piece_percent);
        return is_one_of_many ? Bytes() : rest;
    }
    // It is filling what it allocated before it was first seen, or before a rest.
    return filled_ >= held.percent(telling_filling_percent) ? untouched() : Bytes();
}

} // namespace oomwhy
