#include "policy/history.h"

#include "base/timing.h"

#include <algorithm>
#include <utility>

namespace oomwhy {
namespace {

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

// For each minute since `start`, if it rose by `least` or more, and by a fair part of that in each third of the time.
template <typename Samples> std::optional<Bytes> steady_rise(const Samples& samples, Time start, Bytes least) {
    const Time span = samples.back().time - start;
    const Bytes rise = samples.back().size - size_at(samples, start);
    if (rise < least || span <= Time()) return std::nullopt;
    for (int third = 0; third < 3; ++third) {
        const Bytes part =
            size_at(samples, start + span * (third + 1) / 3) - size_at(samples, start + span * third / 3);
        if (part < rise / 6 || part > rise.percent(55)) return std::nullopt;
    }
    return rise.scaled(Bytes(60'000), Bytes(static_cast<std::uint64_t>(span.count())));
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
    recent_[count_++ % recent_count] = {time, size};
    keep_larger(spans_[static_cast<std::size_t>(time / span_length_)], Sample{time, size});
}

std::vector<History::Sample> History::samples(std::size_t recent) const {
    const std::size_t first = count_ - std::min(count_, recent);
    std::vector<Sample> found;
    for (const auto& span : spans_) {
        if (span && span->time < recent_[first % recent_count].time) found.push_back(*span);
    }
    for (std::size_t index = first; index < count_; ++index) found.push_back(recent_[index % recent_count]);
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
    // The first quarter is left out: a program's start is like nothing that follows.
    if (const auto rise = trend.shape ? std::nullopt : steady_rise(all, end / 4, limit.percent(15))) {
        trend.shape = Trend::Shape::steady;
        trend.growth_per_minute = *rise;
    }
    return trend;
}

Growth History::growth() const {
    const std::vector<Sample> all = samples(recent_count);
    if (all.size() < least_samples_to_draw) return {};
    // The kernel charges in batches, and a runtime's own use wobbles.
    const Bytes noise = std::max(Bytes::mib(1), all.back().size.percent(0.1));
    for (std::size_t count = all.size();; count = std::max(least_samples_to_draw, count * 2 / 3)) {
        const auto first = all.end() - static_cast<std::ptrdiff_t>(count);
        const auto span = std::chrono::round<std::chrono::seconds>(all.back().time - first->time);
        const auto [least, most] =
            std::minmax_element(first, all.end(), [](const Sample& a, const Sample& b) { return a.size < b.size; });
        if (most->size - least->size < noise) return {Growth::Shape::level, span, {}};
        if (const auto rise = steady_rise(all, first->time, noise)) return {Growth::Shape::rising, span, *rise};
        if (count == least_samples_to_draw) return {Growth::Shape::uneven, span, {}};
    }
}

std::optional<std::chrono::seconds> Growth::time_to_fill(Bytes room) const {
    if (shape != Shape::rising || per_minute == Bytes()) return std::nullopt;
    return std::chrono::seconds(Bytes(60).scaled(room, per_minute).count());
}

} // namespace oomwhy
