// Small types for pacing. None but the first two functions reads a clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace oomwhy {

using Time = std::chrono::milliseconds;

// The same clock in every process of a node.
inline Time clock_now() {
    return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now().time_since_epoch());
}

// From 1970.
inline Time wall_clock_now() {
    return std::chrono::duration_cast<Time>(std::chrono::system_clock::now().time_since_epoch());
}

// When something is to be done, if at all.
class Timer {
public:
    Timer() = default;
    explicit Timer(Time due) : due_(due) {}

    void set(Time due) { due_ = due; }
    void set_no_later(Time due) { due_ = std::min(due, due_.value_or(due)); }
    void clear() { due_.reset(); }
    bool is_set() const { return due_.has_value(); }
    bool is_due(Time now) const { return due_ && *due_ <= now; }
    // True once.
    bool take_if_due(Time now) {
        const bool was_due = is_due(now);
        if (was_due) clear();
        return was_due;
    }
    const std::optional<Time>& due() const { return due_; }

private:
    std::optional<Time> due_;
};

inline Timer earliest(std::initializer_list<Timer> timers) {
    Timer first;
    for (const Timer& timer : timers) {
        if (timer.is_set()) first.set_no_later(*timer.due());
    }
    return first;
}

// Allows `burst` at once, and then one for each `interval`.
class TokenBucket {
public:
    constexpr TokenBucket(Time::rep burst, Time interval) : burst_(burst), interval_(interval) {}

    // When there will be a token, besides `kept` that are for others.
    Time next(Time now, Time::rep kept = 0) const { return std::max(now, full_at_ - interval_ * (burst_ - kept - 1)); }
    Time::rep left(Time now) const {
        return burst_ - (std::max(full_at_ - now, Time()) + interval_ - Time(1)) / interval_;
    }
    void spend(Time now, Time::rep count = 1) {
        full_at_ = std::min(std::max(full_at_, now) + interval_ * count, now + interval_ * burst_);
    }
    bool take(Time now) {
        const bool has_one = next(now) == now;
        if (has_one) spend(now);
        return has_one;
    }
    void refill() { full_at_ = {}; }

private:
    Time::rep burst_;
    Time interval_;
    Time full_at_{};
};

} // namespace oomwhy
