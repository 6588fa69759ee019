#include "samples/progress.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr double full_percent = 85;
constexpr int least_waiting_percent = 25;
// Where the kernel does not time the waiting, a step has to be nearly idle, and for a reason that the counters show.
constexpr int most_running_percent = 10;
constexpr std::uint64_t least_rounds_of_cache = 3;
constexpr Bytes least_reread = Bytes::mib(50); // The kernel counts about a fifth of a thrashing job's rereads so.

// The limit, if memory that cannot be reclaimed fills it. Streaming a file fills it too, but with cache.
std::optional<Bytes> filled_limit(const CgroupMemory& memory) {
    if (!memory.limit || !memory.throttle || !memory.usage || !memory.stat) return std::nullopt;
    const Bytes limit = std::min(*memory.limit, *memory.throttle);
    return memory.stat->less_cache(*memory.usage) >= limit.percent(full_percent) ? std::optional(limit) : std::nullopt;
}

template <typename Sample, typename Counter> bool has_risen(const Sample& from, const Sample& to, Counter counter) {
    return from.counters.*counter && to.counters.*counter > from.counters.*counter;
}

template <typename Samples, typename Counter> bool keeps_rising(const Samples& samples, Counter counter) {
    const auto stands = [counter](const auto& from, const auto& to) { return !has_risen(from, to, counter); };
    return std::adjacent_find(samples.begin(), samples.end(), stands) == samples.end();
}

} // namespace

std::optional<Stall> StallDetector::add_sample(Time now, const StepMemory& memory, const StallCounters& counters) {
    const auto job = filled_limit(memory.job);
    const auto step = filled_limit(memory.step);
    const bool is_full = (counters.waited || counters.ran) && (job || step);
    if (!is_full || (!full_samples_.empty() && now - full_samples_.back().time > window_)) full_samples_.clear();
    if (!is_full) return std::nullopt;

    full_samples_.push_back({now, counters});
    while (full_samples_.size() > 1 && now - full_samples_[1].time >= window_) full_samples_.pop_front();
    const auto duration = std::chrono::duration_cast<std::chrono::seconds>(now - full_samples_.front().time);
    if (duration < window_) return std::nullopt;
    auto stall = counters.waited ? from_pressure() : from_other_counters(memory.step);
    if (!stall) return std::nullopt;
    stall->at_step_limit = !job;
    stall->duration = duration;
    stall->limit.size = job ? job : step;
    stall->limit.in_use = InUse{*(job ? memory.job : memory.step).stat};
    if (job) stall->limit.other_steps = memory.other_steps.optional();
    return stall;
}

std::optional<Stall> StallDetector::from_pressure() const {
    if (!full_samples_.front().counters.waited) return std::nullopt;
    Stall stall;
    stall.percent = percent_of_window(&StallCounters::waited);
    return stall.percent >= least_waiting_percent ? std::optional(stall) : std::nullopt;
}

std::optional<Stall> StallDetector::from_other_counters(const CgroupMemory& step) const {
    const StallCounters& first = full_samples_.front().counters;
    const StallCounters& last = full_samples_.back().counters;
    if (!first.ran || !step.usage || !step.throttle || !step.stat || !step.stat->cache) return std::nullopt;
    Stall stall;
    stall.percent = percent_of_window(&StallCounters::ran);
    if (stall.percent >= most_running_percent) return std::nullopt;

    // Below the throttle, the same event only takes file cache back.
    if (step.stat->less_cache(*step.usage) > *step.throttle && keeps_rising(full_samples_, &StallCounters::throttled)) {
        stall.sign = Stall::Sign::throttling;
        return stall;
    }
    if (!keeps_rising(full_samples_, &StallCounters::reread)) return std::nullopt;
    stall.sign = Stall::Sign::rereading;
    const Bytes enough = std::max(least_reread, *step.stat->cache * least_rounds_of_cache);
    return *last.reread - *first.reread >= enough ? std::optional(stall) : std::nullopt;
}

int StallDetector::percent_of_window(std::optional<std::chrono::microseconds> StallCounters::*time) const {
    const Sample& from = full_samples_.front();
    const Sample& to = full_samples_.back();
    const auto percent = 100 * (*(to.counters.*time) - *(from.counters.*time)) / (to.time - from.time);
    return static_cast<int>(std::min<std::int64_t>(percent, 100));
}

bool StallDetector::is_suspicious() const {
    if (full_samples_.size() < 2) return !full_samples_.empty();
    const Sample& from = full_samples_[full_samples_.size() - 2];
    const Sample& to = full_samples_.back();
    if (!to.counters.waited) {
        return has_risen(from, to, &StallCounters::throttled) || has_risen(from, to, &StallCounters::reread);
    }
    return from.counters.waited && 100 * (*to.counters.waited - *from.counters.waited) >= to.time - from.time;
}

} // namespace oomwhy
