#include "following/view.h"

#include "base/format.h"
#include "summaries/json.h"
#include "text/memory_use.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::optional<std::chrono::seconds> time_to_limit(const WatchedUse& watched) {
    return watched.use.limit ? watched.growth.time_to_fill(*watched.use.limit - watched.use.used) : std::nullopt;
}

std::string outlook_phrase(const WatchedUse& watched, const View& view) {
    const auto time = time_to_limit(watched);
    const auto left = view.time_left;
    if (!time) return {};
    if (left && *left < *time) return format(": at that rate its time limit comes first, in {}", duration_text(*left));
    const bool may_be_cache = view.figure == SstatFigure::with_cache || view.figure == SstatFigure::unknown;
    // Other nodes fill sooner than the sum does, and the other tasks on a node take their part of it.
    const bool is_whole_node = watched.use.of != MemoryUse::Of::largest_task && is_one_node(watched.use.nodes);
    return format(": at that rate{} the limit in about {}{}{}", may_be_cache ? ", unless it is file cache," : "",
                  duration_text(*time), is_whole_node ? "" : " or sooner",
                  left ? format(", with {} of its time left", duration_text(*left)) : "");
}

std::string growth_phrase(const WatchedUse& watched, const View& view) {
    const Growth& growth = watched.growth;
    const std::string left = view.time_left ? format(", with {} of its time left", duration_text(*view.time_left)) : "";
    switch (growth.shape) {
    case Growth::Shape::too_early: break;
    case Growth::Shape::level: return format("level for {}{}", duration_text(growth.span), left);
    case Growth::Shape::uneven: return "no steady growth" + left;
    case Growth::Shape::rising:
        return format("growing by {} a minute for {}{}", rounded_size(growth.per_minute), duration_text(growth.span),
                      outlook_phrase(watched, view));
    }
    return "too early for a trend" + left;
}

std::string history_phrase(const WatchedUse& watched, bool utf8) {
    FullLimit full;
    full.size = watched.use.limit;
    full.trend = watched.drawn;
    if (full.trend) full.trend->shape.reset(); // That is of the way to a kill.
    return history_text(full, utf8);
}

} // namespace

std::string state_phrase(const View& view) {
    if (!view.state) return "cannot be seen now: " + view.problem;
    if (view.state == RunState::running) return "is running, but its use is unknown: " + view.problem;
    return format("is {}{}", run_state_names.of(*view.state),
                  view.reason.empty() ? "" : format(" ({})", printable(view.reason, 200)));
}

std::string source_line(const View& view) {
    if (view.uses.empty()) return {};
    if (!view.figure) return "oomwhy: the figures are the kernel's, without file cache, from a small step in the job";
    return format("oomwhy: the figures are {}. {}", figure_phrase(*view.figure), view.why_no_step);
}

std::vector<std::string> plain_lines(const View& view) {
    const std::string lead = format("oomwhy: {} job {}", clock_text(view.time), view.job);
    if (view.uses.empty()) return {format("{} {}", lead, state_phrase(view))};
    std::vector<std::string> lines;
    lines.reserve(view.uses.size());
    for (const WatchedUse& watched : view.uses) {
        lines.push_back(format("{} {}; {}", lead, use_phrase(watched.use), growth_phrase(watched, view)));
    }
    return lines;
}

std::vector<std::string> screen_lines(const View& view, std::size_t most_lines, bool utf8) {
    constexpr std::size_t lines_of_node = 3;
    if (view.uses.empty()) return {format("oomwhy: job {} {}", view.job, state_phrase(view))};
    std::vector<WatchedUse> shown = view.uses;
    const std::size_t most = std::max<std::size_t>(2, most_lines / lines_of_node);
    if (shown.size() > most) {
        std::stable_sort(shown.begin(), shown.end(),
                         [](const auto& a, const auto& b) { return a.use.fullness() > b.use.fullness(); });
        shown.resize(most - 1);
    }
    std::vector<std::string> lines;
    for (const WatchedUse& watched : shown) {
        lines.push_back(format("oomwhy: job {} {}", view.job, use_phrase(watched.use)));
        if (const std::string history = history_phrase(watched, utf8); !history.empty()) {
            lines.push_back("oomwhy:   history: " + history);
        }
        lines.push_back("oomwhy:   trend:   " + growth_phrase(watched, view));
    }
    if (shown.size() < view.uses.size()) {
        lines.push_back(format("oomwhy: {} more are less full; a pipe gets them all", view.uses.size() - shown.size()));
    }
    return lines;
}

JsonObject view_json(const View& view) {
    constexpr Names<Growth::Shape, 4> shapes = {{"too-early", "level", "rising", "uneven"}};
    std::vector<JsonObject> uses;
    uses.reserve(view.uses.size());
    for (const WatchedUse& watched : view.uses) {
        const Growth& growth = watched.growth;
        JsonObject json = use_json(watched.use);
        json.add("trend", shapes.of(growth.shape));
        json.add("growth_bytes_per_minute",
                 growth.shape == Growth::Shape::rising ? std::optional(growth.per_minute) : std::nullopt);
        uses.push_back(json.add("seconds_to_limit", time_to_limit(watched)));
    }
    JsonObject json;
    json.add("id", view.job).add("time", view.time).add("state", run_state_names.of(view.state));
    json.add("reason", or_null(view.reason)).add("seconds_left", view.time_left);
    const std::string figure(view.figure ? figure_names.of(*view.figure) : "kernel");
    json.add("figure", view.uses.empty() ? std::nullopt : std::optional(figure));
    return json.add("uses", uses).add("error", or_null(view.problem));
}

} // namespace oomwhy
