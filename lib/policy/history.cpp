#include "policy/history.h"

#include <algorithm>
#include <utility>

namespace oomwhy {
namespace {

using Time = History::Time;

constexpr std::size_t least_samples_to_draw = 4;
constexpr std::size_t least_samples_for_shape = 8;
constexpr std::size_t most_columns = 20;

// Between two samples, the straight line.
template <typename Samples> Bytes size_at(const Samples& samples, Time time) {
    const auto after = std::find_if(samples.begin(), samples.end(), [time](const auto& s) { return s.time >= time; });
    if (after == samples.begin()) return after->size;
    if (after == samples.end()) return samples.back().size;
    const auto& before = *(after - 1);
    const double share = 100.0 * static_cast<double>((time - before.time).count()) /
                         static_cast<double>((after->time - before.time).count());
    return before.size.percent(100 - share) + after->size.percent(share);
}

// The first quarter is left out: a program's start is like nothing that follows.
template <typename Samples> void find_steady_growth(const Samples& samples, Bytes limit, Trend& trend) {
    const Time quarter = samples.back().time / 4;
    const Bytes growth = samples.back().size - size_at(samples, quarter);
    if (growth < limit.percent(15)) return;
    for (int part = 1; part < 4; ++part) {
        const Bytes in_part = size_at(samples, quarter * (part + 1)) - size_at(samples, quarter * part);
        if (in_part < growth / 6 || in_part > growth.percent(55)) return;
    }
    trend.shape = Trend::Shape::steady;
    trend.growth_per_minute = growth.percent(100.0 * 60'000 / static_cast<double>(3 * quarter.count()));
}

template <typename Samples> void find_jump(const Samples& samples, Bytes limit, Trend& trend) {
    const Time end = samples.back().time;
    const Bytes level = size_at(samples, end / 2);
    const auto is_level = [&](const auto& sample) {
        return std::max(sample.size, level) - std::min(sample.size, level) <= limit.percent(10);
    };
    const auto last_level = std::find_if(samples.rbegin(), samples.rend(), is_level);
    if (last_level == samples.rend() || last_level->time < end * 3 / 4) return;
    const bool stayed =
        std::all_of(last_level, samples.rend(), [&](const auto& s) { return s.time < end / 4 || is_level(s); });
    if (!stayed || samples.back().size - level < limit.percent(25)) return;
    trend.shape = Trend::Shape::jump;
    trend.level = level;
    trend.jump_time = std::chrono::ceil<std::chrono::seconds>(end - last_level->time);
}

} // namespace

void History::add(Time time, Bytes size) {
    const auto keep_larger = [](std::optional<Sample>& kept, const std::optional<Sample>& other) {
        if (other && (!kept || other->size >= kept->size)) kept = other;
    };
    while (time >= span_length_ * span_count) {
        for (std::size_t index = 1; index < span_count; ++index) {
            keep_larger(spans_[index / 2], std::exchange(spans_[index], std::nullopt));
        }
        span_length_ *= 2;
    }
    newest_ = Sample{time, size};
    keep_larger(spans_[static_cast<std::size_t>(time / span_length_)], newest_);
}

std::vector<History::Sample> History::samples() const {
    std::vector<Sample> found;
    for (const auto& span : spans_) {
        if (span) found.push_back(*span);
    }
    if (newest_ && newest_->time > found.back().time) found.push_back(*newest_);
    return found;
}

std::optional<Bytes> History::peak() const {
    std::optional<Bytes> most;
    for (const Sample& sample : samples()) most = std::max(most.value_or(Bytes()), sample.size);
    return most;
}

std::optional<Trend> History::trend(Time end, Bytes size_at_end, Bytes limit) const {
    std::vector<Sample> all = samples();
    if (all.size() < least_samples_to_draw || end <= all.back().time) return std::nullopt;
    Trend trend;
    trend.duration = std::chrono::round<std::chrono::seconds>(end);
    // Each column has the largest of its samples, or else the one before it. The end gets a column of its own.
    const auto columns = static_cast<Time::rep>(std::min(all.size(), most_columns - 1));
    auto next = all.begin();
    for (Time::rep column = 1; column <= columns; ++column) {
        std::optional<Bytes> largest;
        for (; next != all.end() && next->time <= end * column / columns; ++next) {
            largest = std::max(largest.value_or(Bytes()), next->size);
        }
        trend.drawing.push_back(largest.value_or(next == all.begin() ? next->size : (next - 1)->size));
    }
    trend.drawing.push_back(size_at_end);

    if (all.size() < least_samples_for_shape) return trend;
    all.push_back({end, size_at_end});
    find_jump(all, limit, trend);
    if (!trend.shape) find_steady_growth(all, limit, trend);
    return trend;
}

} // namespace oomwhy
