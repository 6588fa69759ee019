#include "following/view_text.h"

#include "base/format.h"
#include "policy/thinning.h"
#include "profiles/drawing.h"
#include "profiles/words.h"
#include "summaries/phrases.h"
#include "terminal/table.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

std::string outlook_phrase(const WatchedUse& watched, const View& view) {
    const auto time = watched.time_to_limit();
    const auto left = view.time_left;
    if (!time) return {};
    if (left && *left < *time) return format(": at that rate its time limit comes first, in {}", duration_text(*left));
    // Other nodes fill sooner than the sum does, and the other tasks on a node take their part of it.
    const bool is_whole_node = watched.use.of != MemoryUse::Of::largest_task && is_one_node(watched.use.nodes);
    return format(": at that rate{} the limit in about {}{}{}",
                  view.may_count_cache() ? ", unless it is file cache," : "", duration_text(*time),
                  is_whole_node ? "" : " or sooner",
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
    return (watched.is_pinned ? "no trend, since file cache may be what fills it" : "too early for a trend") + left;
}

std::string trend_cell(const WatchedUse& watched, const View& view) {
    const auto time = watched.time_to_limit();
    if (time && (!view.time_left || *time <= *view.time_left)) return "limit in " + duration_text(*time);
    constexpr Names<Growth::Shape, 4> shapes = {{"-", "level", "growing", "uneven"}};
    return std::string(shapes.of(watched.growth.shape));
}

std::pair<Time, Time> range_of(const WatchedUse& watched) {
    return {watched.history.samples.front().time, watched.history.samples.back().time};
}

Bytes top_of(const WatchedUse& watched) {
    return std::max({watched.use.limit.value_or(Bytes()), watched.history.peak()->need(), Bytes::mib(1)});
}

std::vector<std::string> table_row(const View& view, bool utf8) {
    constexpr std::size_t longest_name = 12, history_columns = 8;
    const WatchedUse* watched = view.fullest();
    if (watched == nullptr) return {view.job, printable(view.name, longest_name), "-", "unknown", "-", "-", "", "-"};
    const MemoryUse& use = watched->use;
    const auto [start, end] = range_of(*watched);
    return {view.job + (use.step.empty() ? "" : '.' + printable(use.step)),
            printable(view.name, longest_name),
            printable(use.nodes, longest_name),
            rounded_size(use.used) + (view.figure ? "*" : ""),
            use.limit ? exact_size(*use.limit) : "-",
            use.limit ? format("{:.0f}%", 100 * use.fullness()) : "-",
            draw_line(sample_columns(watched->history.samples, start, end, history_columns), top_of(*watched), utf8),
            trend_cell(*watched, view)};
}

std::size_t line_count(std::string_view text) {
    return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')) + 1;
}

} // namespace

std::string state_phrase(const View& view) {
    if (!view.state) return "cannot be seen now: " + view.problem;
    if (view.state == RunState::running) return "is running, but its use is unknown: " + view.problem;
    return format("is {}{}", run_state_names.of(*view.state),
                  view.reason.empty() ? "" : format(" ({})", printable(view.reason, 200)));
}

std::string source_phrase(const View& view) {
    if (view.uses.empty()) return {};
    if (!view.figure)
        return "the figures are the kernel's, without file cache, from " + printable(view.profile_place, 400);
    return format("the figures are {}. {}", figure_phrase(*view.figure), view.why_no_profile);
}

std::vector<std::string> plain_lines(const View& view) {
    const std::string lead = format("oomwhy: {} job {}", clock_text(view.time), view.job);
    if (view.uses.empty()) return {format("{} {}", lead, state_phrase(view))};
    std::vector<std::string> lines;
    lines.reserve(view.uses.size());
    for (const WatchedUse& watched : view.uses)
        lines.push_back(format("{} {}; {}", lead, use_phrase(watched.use), growth_phrase(watched, view)));
    return lines;
}

std::string screen_text(const View& view, TerminalSize size, bool utf8) {
    const MessageStyle style = {"", size.columns - 1};
    const WatchedUse* fullest = view.fullest();
    if (fullest == nullptr) return message_text({format("job {} {}", view.job, state_phrase(view))}, style);
    Message message = {format("job {} {}", view.job, use_phrase(fullest->use))};
    message.add("trend", growth_phrase(*fullest, view));
    if (const auto& programs = fullest->history.samples.back().programs; !programs.empty())
        message.add("largest", program_text(programs[0]));
    const Canvas canvas = {size.columns, std::clamp<std::size_t>(size.rows / 4, 2, 8), utf8};
    std::string text =
        message_text(message, style) + '\n' +
        join(draw_node(fullest->history, fullest->stages, range_of(*fullest), top_of(*fullest), canvas), "\n");

    const std::string source = message_text({source_phrase(view)}, style);
    std::vector<const WatchedUse*> others;
    for (const WatchedUse& watched : view.uses) {
        if (&watched != fullest) others.push_back(&watched);
    }
    std::stable_sort(others.begin(), others.end(), [](auto* a, auto* b) { return is_fuller(*a, *b); });
    for (std::size_t index = 0; index < others.size(); ++index) {
        const std::string line = message_text(
            {format("it {}; {}", use_phrase(others[index]->use), growth_phrase(*others[index], view))}, style);
        const bool fits = line_count(text) + line_count(line) + line_count(source) + 2 <= size.rows;
        text += '\n' + (fits ? line : format("{} more are less full; a pipe gets them all", others.size() - index));
        if (!fits) break;
    }
    return text + '\n' + source;
}

std::string table_text(const JobsView& jobs, TerminalSize size, bool utf8) {
    constexpr std::size_t other_rows = 7;
    const MessageStyle style = {"", size.columns - 1};
    const std::size_t shown = std::min(jobs.running.size(), std::max(size.rows, other_rows + 1) - other_rows);
    Table table({"JOB", "NAME", "NODE", ">USES", ">LIMIT", ">FULL", "HISTORY", "TREND"});
    bool has_sstats = false;
    for (std::size_t index = 0; index < shown; ++index) {
        table.add(table_row(jobs.running[index], utf8));
        has_sstats = has_sstats || (jobs.running[index].figure && !jobs.running[index].uses.empty());
    }
    std::vector<std::string> lines = table.take_lines();
    std::string counts =
        format("{}: {} running", clock_text(jobs.time), count_phrase(jobs.running.size() + jobs.left_out, "job"));
    if (jobs.waiting > 0) counts += format(", and {} waiting", jobs.waiting);
    lines.insert(lines.begin(),
                 message_text({jobs.problem.empty() ? counts : "the jobs cannot be seen now: " + jobs.problem}, style));
    if (shown < jobs.running.size())
        lines.push_back(format("{} more are less full; a pipe gets them all", jobs.running.size() - shown));
    if (jobs.left_out > 0)
        lines.push_back(
            message_text({format("{} more are not looked at: give their ids to see them", jobs.left_out)}, style));
    if (has_sstats)
        lines.push_back(
            message_text({"* sstat's figure, which may include file cache; `oomwhy watch JOBID` says why"}, style));
    return join(lines, "\n");
}

} // namespace oomwhy
