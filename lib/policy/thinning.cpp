#include "policy/thinning.h"

#include "policy/stages.h"

#include <set>

namespace oomwhy {
namespace {

constexpr std::size_t most_bytes_of_node = 1U << 20U;
constexpr std::size_t most_bytes_of_job = 39U << 20U; // One disk block for each of 10,000 nodes.
constexpr std::size_t least_bytes_of_node = 2048;
constexpr std::size_t bytes_of_usual_span = 300;
// All nodes of a job together write at most 50 times a second.
constexpr Time write_interval_of_node{20};
constexpr Time level_write_interval{30'000};

bool is_level_with(const ProfileSample& one, const ProfileSample& other) {
    const Bytes larger = std::max(one.need(), other.need());
    const auto top_name = [](const ProfileSample& sample) {
        return sample.programs.empty() ? std::string_view() : sample.programs[0].name;
    };
    return larger - std::min(one.need(), other.need()) <= std::max(larger / 200, Bytes::kib(256)) &&
           top_name(one) == top_name(other);
}

// Of each level stretch: its ends and its largest sample. A mark ends a stretch.
void drop_level_samples(std::vector<ProfileSample>& samples, const std::vector<ProfileMark>& marks) {
    std::vector<ProfileSample> kept;
    for (auto first = samples.begin(); first != samples.end();) {
        const auto end = std::find_if(first + 1, samples.end(), [&](const ProfileSample& sample) {
            const auto divides = [&](const auto& mark) { return mark.time > first->time && mark.time <= sample.time; };
            return !is_level_with(*first, sample) || std::any_of(marks.begin(), marks.end(), divides);
        });
        const auto largest = std::max_element(first, end, [](auto& a, auto& b) { return a.need() < b.need(); });
        for (const auto one : std::set{first, largest, end - 1}) kept.push_back(*one);
        first = end;
    }
    samples = std::move(kept);
}

std::vector<ProfileMark> marks_of_stages(const std::vector<ProfileMark>& marks, const std::set<Time>& starts) {
    std::vector<ProfileMark> kept;
    for (const ProfileMark& mark : marks) {
        const bool is_repeat = !kept.empty() && kept.back().text == mark.text && kept.back().step == mark.step;
        if (starts.count(mark.time) != 0 || (&mark == &marks.back() && !is_repeat)) {
            kept.push_back(mark);
        } else if (!is_repeat && !kept.empty() && !kept.back().text.empty()) {
            kept.push_back({mark.time, "", mark.step}); // Or the mark before would seem to have stood for longer.
        }
    }
    return kept;
}

// The script first, then those that still run, then the largest.
std::vector<ProfileStep> chief_steps(std::vector<ProfileStep> steps, std::size_t most) {
    const auto rank = [](const ProfileStep& step) { return std::tuple(step.is_script(), !step.end, step.peak); };
    std::stable_sort(steps.begin(), steps.end(), [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
    steps.resize(std::min(steps.size(), most));
    return steps;
}

NodeProfile thinned_to_spans(const NodeProfile& profile, const std::vector<Stage>& stages, std::size_t spans) {
    const std::size_t most_events = spans / 2 + 1;
    std::set<Time> starts;
    std::set<Time> boundaries;
    for (const Stage& stage : largest_stages(stages, most_events)) {
        if (stage.kind == Stage::Kind::mark) starts.insert(stage.from);
        boundaries.insert({stage.from, stage.to});
    }
    NodeProfile thin = {profile.header,
                        thinned_samples(profile.samples, spans, {boundaries.begin(), boundaries.end()}),
                        {},
                        chief_steps(profile.steps, most_events + 1),
                        marks_of_stages(profile.marks, starts),
                        profile.kills};
    constexpr std::size_t spans_for_each_program = 16;
    for (ProfileSample& sample : thin.samples)
        sample.programs.resize(std::min(sample.programs.size(), spans / spans_for_each_program + 1));
    for (ProfileStep& step : thin.steps) step.samples = thinned_samples(step.samples, step.end ? 1 : spans / 4 + 1);
    for (const ProfileLimit& limit : profile.limits) {
        if (thin.limits.size() > most_events) thin.limits.pop_back();
        if (thin.limits.empty() || thin.limits.back().size != limit.size) thin.limits.push_back(limit);
    }
    thin.kills.resize(std::min(thin.kills.size(), most_events));
    return thin;
}

using SamplePlace = std::vector<ProfileSample>::const_iterator;

// Where the memory rose to half of a peak and fell from it again. Without these, a spike would be drawn as a hill.
void choose_edges(SamplePlace first, SamplePlace peak, SamplePlace end, std::set<SamplePlace>& chosen) {
    const auto is_low = [peak](const ProfileSample& sample) { return sample.need() < peak->need() / 2; };
    const auto rise = std::find_if(std::make_reverse_iterator(peak), std::make_reverse_iterator(first), is_low).base();
    if (rise != first) chosen.insert({rise - 1, rise});
    const auto fall = std::find_if(peak, end, is_low);
    if (fall != end) chosen.insert({fall - 1, fall});
}

Time least_write_interval(std::uint32_t node_count) {
    return write_interval_of_node * node_count;
}

std::size_t span_at(Time time, Time start, Time end, std::size_t count) {
    const double share = static_cast<double>((time - start).count()) / static_cast<double>((end - start).count() + 1);
    return static_cast<std::size_t>(
        std::clamp(share * static_cast<double>(count), 0.0, static_cast<double>(count - 1)));
}

} // namespace

std::size_t most_profile_bytes(std::uint32_t node_count) {
    return std::clamp(most_bytes_of_job / std::max(node_count, 1U), least_bytes_of_node, most_bytes_of_node);
}

std::vector<ProfileSample> thinned_samples(const std::vector<ProfileSample>& samples, std::size_t spans,
                                           const std::vector<Time>& boundaries) {
    const auto span_of = [&](const ProfileSample& sample) {
        return std::pair(span_at(sample.time, samples.front().time, samples.back().time, spans),
                         std::upper_bound(boundaries.begin(), boundaries.end(), sample.time));
    };
    const auto is_smaller = [](const ProfileSample& a, const ProfileSample& b) { return a.need() < b.need(); };
    std::set<SamplePlace> chosen;
    for (auto first = samples.begin(); first != samples.end();) {
        const auto span = span_of(*first);
        const auto end = std::find_if(first, samples.end(), [&](const auto& one) { return span_of(one) != span; });
        const auto largest = std::max_element(first, end, is_smaller);
        chosen.insert({samples.begin(), samples.end() - 1, std::min_element(first, end, is_smaller), largest});
        // A peak that only the kernel saw names no program, so the largest sample that does stays beside it.
        chosen.insert(std::max_element(first, end, [](const auto& a, const auto& b) {
            return std::pair(!a.programs.empty(), a.need()) < std::pair(!b.programs.empty(), b.need());
        }));
        choose_edges(first == samples.begin() ? first : first - 1, largest, end == samples.end() ? end : end + 1,
                     chosen);
        first = end;
    }
    std::vector<ProfileSample> kept;
    kept.reserve(chosen.size());
    for (const auto one : chosen) kept.push_back(*one);
    return kept;
}

std::string thinned_profile_text(const NodeProfile& profile, std::size_t most_bytes) {
    const std::vector<Stage> stages = stages_on_node(profile, mark_spans({&profile}));
    for (std::size_t spans = most_bytes / bytes_of_usual_span + 1;; spans = spans * 3 / 4) {
        std::string text =
            encode_profile_header(profile.header) + encode_profile_entries(thinned_to_spans(profile, stages, spans));
        if (text.size() <= most_bytes || spans == 1) return text;
    }
}

std::string compacted_profile(const ProfileHeader& header, const std::string& text, const std::string& added) {
    NodeProfile whole = decode_profile(text + '\n' + added).profile;
    whole.header = header;
    const std::size_t most = most_profile_bytes(header.node_count);
    return thinned_profile_text(whole, std::max(most / 2, std::min(most * 3 / 4, 4 * least_bytes_of_node)));
}

Time ProfilePace::sample_interval(Time now) const {
    return std::clamp((now - start_) / 1200, Time(500), Time(2000));
}

bool ProfilePace::should_write(const NodeProfile& gathered, Time now) const {
    if (!last_write_ || !gathered.kills.empty()) return true;
    const Time waited = now - *last_write_;
    if (waited < std::max(std::clamp((now - start_) / 120, Time(1000), Time(5000)), least_write_interval(node_count_)))
        return false;
    const auto is_news = [this](const ProfileSample& one) {
        return !last_written_ || !is_level_with(*last_written_, one);
    };
    const auto has_news = [](const ProfileStep& step) {
        return !step.samples.empty() && !is_level_with(step.samples.front(), step.samples.back());
    };
    // A young job is written sooner even if it is level, since a trend needs several samples.
    return waited >= std::min(level_write_interval, (now - start_) / 4) || !gathered.marks.empty() ||
           std::any_of(gathered.samples.begin(), gathered.samples.end(), is_news) ||
           std::any_of(gathered.steps.begin(), gathered.steps.end(), has_news);
}

std::string ProfilePace::take_lines(NodeProfile& gathered, Time now) {
    last_write_ = now;
    if (!gathered.samples.empty()) last_written_ = gathered.samples.back();
    drop_level_samples(gathered.samples, gathered.marks);
    for (ProfileStep& step : gathered.steps) drop_level_samples(step.samples, {});
    // Or each write would fill the file of a wide job anew.
    if (most_profile_bytes(node_count_) < most_bytes_of_node / 16 && gathered.marks.empty())
        gathered.samples = thinned_samples(gathered.samples, most_profile_bytes(node_count_) / 4096 + 1);
    return encode_profile_entries(std::exchange(gathered, {}));
}

Time ProfilePace::longest_silence(std::uint32_t node_count) {
    // A file server's clients can show a file as it was a minute ago.
    return std::max(level_write_interval, least_write_interval(node_count)) + Time(90'000);
}

std::vector<Bytes> sample_columns(const std::vector<ProfileSample>& samples, Time start, Time end, std::size_t count) {
    std::vector<Bytes> columns(count);
    const ProfileSample* before = nullptr;
    for (const ProfileSample& sample : samples) {
        const std::size_t column = span_at(sample.time, start, end, count);
        const std::size_t from = before != nullptr ? span_at(before->time, start, end, count) : column;
        // Nothing says that such a peak lasted.
        const auto lasting = [&](const ProfileSample* one, const ProfileSample* other) {
            return (one->is_between_samples ? other : one)->need();
        };
        for (std::size_t between = from + 1; between < column; ++between) {
            const double share = 100.0 * static_cast<double>(between - from) / static_cast<double>(column - from);
            columns[between] = lasting(before, &sample).percent(100 - share) + lasting(&sample, before).percent(share);
        }
        columns[column] = std::max(columns[column], sample.need());
        before = &sample;
    }
    return columns;
}

std::optional<Curve> curve_of(const History& history, Time end, std::optional<Bytes> size_at_end) {
    std::vector<ProfileSample> samples;
    for (const auto& [time, size] : history.samples()) samples.push_back({std::min(time, end), size});
    if (samples.empty() && !size_at_end) return std::nullopt;
    const std::size_t count = std::min(samples.size() + 1, Curve::most_columns);
    samples.push_back({end, size_at_end ? *size_at_end : samples.back().used});
    return Curve{std::chrono::round<std::chrono::seconds>(end), sample_columns(samples, Time(), end, count)};
}

} // namespace oomwhy
