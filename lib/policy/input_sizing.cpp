#include "policy/input_sizing.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace oomwhy {
namespace {

constexpr std::size_t least_runs_for_line = 4;
// The line has to leave no more of the error than this, and its slope has to be this many standard errors.
constexpr double most_error_left = 0.9;
constexpr double least_significance = 3;
// Past the largest input that was seen, each further byte counts as this many.
constexpr double weight_of_unseen_input = 1.5;
// With no line, the runs say nothing of an input of more than this many times theirs. Nor of any larger one, while they
// are few and the largest input had this much of the smallest's peak.
constexpr std::uint64_t most_times_seen_input = 8;
constexpr double least_growth_percent = 125;

struct Point {
    double input, peak;
};

double number_of(Bytes size) {
    return static_cast<double>(size.count());
}

// How far above its prediction a request has to be, for all but the outliers.
double margin_for(std::vector<double> errors) {
    const auto kept = errors.end() - 1 - static_cast<std::ptrdiff_t>(errors.size() / runs_for_each_outlier);
    std::nth_element(errors.begin(), kept, errors.end());
    return *kept;
}

// Of the line of least squares, if that has predicted better than the mean. Each run is predicted from the others.
std::optional<double> useful_slope(const std::vector<Point>& points) {
    if (points.size() < least_runs_for_line) return std::nullopt;
    const auto count = static_cast<double>(points.size());
    Point mean = {0, 0};
    for (const Point& point : points) mean = {mean.input + point.input / count, mean.peak + point.peak / count};
    double spread = 0, together = 0;
    for (const Point& point : points) {
        spread += (point.input - mean.input) * (point.input - mean.input);
        together += (point.input - mean.input) * (point.peak - mean.peak);
    }
    if (spread < 1 || together <= 0) return std::nullopt;
    const double slope = together / spread;
    std::vector<double> by_name, by_line;
    double squares = 0;
    for (const Point& point : points) {
        const double distance = point.input - mean.input;
        const double error = point.peak - mean.peak - slope * distance;
        const double weight_of_others = 1 - 1 / count - distance * distance / spread;
        if (weight_of_others < 1e-9) return std::nullopt; // The line rests on this run alone.
        squares += error * error;
        by_name.push_back((point.peak - mean.peak) / (1 - 1 / count));
        by_line.push_back(error / weight_of_others);
    }
    const bool is_significant = slope >= least_significance * std::sqrt(squares / (count - 2) / spread);
    return is_significant && margin_for(by_line) <= most_error_left * margin_for(by_name) ? std::optional(slope)
                                                                                          : std::nullopt;
}

Bytes shifted(Bytes size, double by) {
    constexpr double most = 0x1p62;
    return Bytes(static_cast<std::uint64_t>(std::clamp(number_of(size) + by, 0.0, most)));
}

} // namespace

Bytes size_within_guess(const Sizing& sizing, Bytes by_name, Bytes own) {
    return sizing.input == Sizing::Input::guessed ? std::max(std::min(sizing.request, own), by_name) : sizing.request;
}

InputSizing::InputSizing(std::vector<RunNeed> runs, std::uint64_t shares)
    : runs_(std::move(runs)), shares_(shares), least_input_(Bytes::unlimited()) {
    std::vector<Point> points;
    Bytes peak_at_least_input;
    for (const RunNeed& run : runs_) {
        if (!run.input || !run.is_recorded_peak()) continue;
        points.push_back({number_of(*run.input), number_of(run.size)});
        if (*run.input <= least_input_) std::tie(least_input_, peak_at_least_input) = std::tie(*run.input, run.size);
        if (*run.input >= most_input_) std::tie(most_input_, peak_at_most_input_) = std::tie(*run.input, run.size);
    }
    slope_ = useful_slope(points);
    seems_to_grow_ =
        points.size() < least_runs_for_line && peak_at_most_input_ > peak_at_least_input.percent(least_growth_percent);
}

// Each run counts as it would have been with this input.
std::optional<Sizing> InputSizing::along_line(Bytes input) const {
    const double beyond = number_of(input - most_input_) * weight_of_unseen_input;
    const double target = number_of(std::clamp(input, least_input_, most_input_)) + beyond;
    std::vector<RunNeed> moved;
    std::vector<std::size_t> places;
    for (const RunNeed& run : runs_) {
        // A mere bound moves only with a peak that it can be compared to, which makes it needless.
        if (!run.input || !(run.is_recorded_peak() || run.kind == RunNeed::Kind::killed)) continue;
        const double by = *slope_ * (target - number_of(*run.input));
        // What was enough for one input is enough for a smaller one, and says nothing of a larger.
        const bool is_bound = run.had && *run.input >= input;
        const auto had = is_bound || !run.had ? run.had : std::nullopt;
        moved.push_back({run.kind, up_to_mib(shifted(run.size, by)), had, run.must_fit});
        places.push_back(static_cast<std::size_t>(&run - runs_.data()));
    }
    auto sizing = size_request(moved, shares_);
    if (!sizing) return std::nullopt;
    sizing->deciding_run = places[sizing->deciding_run];
    sizing->input = beyond > 0 ? Sizing::Input::extended : Sizing::Input::followed;
    return sizing;
}

std::optional<Sizing> InputSizing::size_for(std::optional<Bytes> input) const {
    if (input && slope_) return along_line(*input);
    auto sizing = size_request(runs_, shares_);
    if (!sizing || !input || most_input_ == Bytes()) return sizing;
    const Bytes in_proportion = peak_at_most_input_.scaled(*input, most_input_);
    if (*input > most_input_ * (seems_to_grow_ ? 1 : most_times_seen_input) && in_proportion > sizing->request) {
        sizing->request = round_up_request(in_proportion);
        sizing->input = Sizing::Input::guessed;
    }
    return sizing;
}

} // namespace oomwhy
