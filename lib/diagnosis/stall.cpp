#include "diagnosis/stall.h"

namespace oomwhy {
namespace {

constexpr double full_percent = 85;
constexpr int least_waiting_percent = 25;

// The limit, if memory that cannot be reclaimed fills it. Streaming a file fills it too, but with cache.
std::optional<Bytes> filled_limit(const CgroupMemory& memory) {
    if (!memory.limit || !memory.throttle || !memory.usage || !memory.stat) return std::nullopt;
    const Bytes limit = std::min(*memory.limit, *memory.throttle);
    return memory.stat->less_cache(*memory.usage) >= limit.percent(full_percent) ? std::optional(limit) : std::nullopt;
}

template <typename Sample> int waiting_percent(const Sample& from, const Sample& to) {
    return to.time > from.time ? static_cast<int>(100 * (to.waited - from.waited) / (to.time - from.time)) : 0;
}

} // namespace

std::optional<Stall> StallDetector::add_sample(Time now, const StepMemory& memory,
                                               const Reading<std::chrono::microseconds>& waited) {
    const auto job = filled_limit(memory.job);
    const auto step = filled_limit(memory.step);
    const bool is_full = waited && (job || step);
    if (!is_full || (!full_samples_.empty() && now - full_samples_.back().time > window_)) full_samples_.clear();
    if (!is_full) return std::nullopt;

    full_samples_.push_back({now, *waited});
    while (full_samples_.size() > 1 && now - full_samples_[1].time >= window_) full_samples_.pop_front();
    const auto duration = std::chrono::duration_cast<std::chrono::seconds>(now - full_samples_.front().time);
    const int percent = waiting_percent(full_samples_.front(), full_samples_.back());
    if (duration < window_ || percent < least_waiting_percent) return std::nullopt;
    Stall stall = {{}, !job, duration, std::min(percent, 100)};
    stall.limit.size = job ? job : step;
    stall.limit.in_use = InUse{*(job ? memory.job : memory.step).stat, std::nullopt, false};
    if (job) stall.limit.other_steps = memory.other_steps.optional();
    return stall;
}

bool StallDetector::is_suspicious() const {
    if (full_samples_.size() < 2) return !full_samples_.empty();
    return waiting_percent(full_samples_[full_samples_.size() - 2], full_samples_.back()) > 0;
}

} // namespace oomwhy
