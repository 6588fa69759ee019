#include "diagnosis/process_growth.h"

#include <algorithm>
#include <utility>

namespace oomwhy {

void ProcessGrowth::add(ProcessSize next) {
    constexpr Bytes least_growth = Bytes::kib(256);
    const Bytes growth = next.anonymous - size_.anonymous;
    const Bytes before = untouched();
    size_ = next;
    ++sample_count_;
    const Bytes after = untouched();
    // One sample without growth may be the last before a kill, taken at the limit.
    const bool rests = !std::exchange(grew_last_time_, growth >= least_growth) && !grew_last_time_;
    is_growing_ = !rests;
    if (!rests && !grew_last_time_) return;

    grown_in_pieces_ = grown_in_pieces_ + std::exchange(last_pieces_, Bytes());
    if (is_growing_ && before - after > growth / 2) {
        filled_ = filled_ + (before - after);
        return;
    }
    if (after - before < growth / 2) last_pieces_ = growth;
    if (after - before > std::max(growth / 25, least_growth)) { // A new allocation.
        never_touched_ = std::min(never_touched_.value_or(before), before);
    } else if (!is_growing_ || filled_ == Bytes()) {
        never_touched_ = after;
        filled_ = Bytes();
    }
}

std::optional<Bytes> ProcessGrowth::still_to_touch() const {
    if (size_.anonymous - first_seen_ < size_.anonymous / 8 && sample_count_ <= 2) return std::nullopt;
    if (!is_growing_) return Bytes();
    if (never_touched_ && untouched() > *never_touched_) {
        const Bytes rest = untouched() - *never_touched_;
        const bool is_one_of_many =
            last_pieces_ > Bytes() && grown_in_pieces_ >= size_.anonymous / 4 && rest < size_.anonymous / 2;
        return is_one_of_many ? Bytes() : rest;
    }
    // It is filling what it allocated before it was first seen, or before a rest.
    return filled_ >= size_.anonymous / 8 ? untouched() : Bytes();
}

} // namespace oomwhy
