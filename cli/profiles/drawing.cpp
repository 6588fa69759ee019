#include "profiles/drawing.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "policy/thinning.h"
#include "profiles/words.h"

namespace oomwhy {
namespace {

constexpr std::size_t label_width = 10;
constexpr std::size_t least_columns = 10, most_columns = 100;
constexpr std::size_t least_stage_columns = 3;
constexpr std::size_t eighths = 8;
constexpr std::size_t most_nodes_drawn = 4;

struct Glyphs {
    std::array<std::string_view, eighths + 1> fill;
    std::string_view side, tick, corner, axis, stage_start, limit;
};
constexpr Glyphs utf8_glyphs = {{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}, "│", "┤", "└", "─", "┴", "┄"};
constexpr Glyphs ascii_glyphs = {{" ", "_", "_", ".", ".", ":", ":", "#", "#"}, "|", "|", "+", "-", "+", "-"};

// Anything at all is visible.
std::size_t height_of(Bytes size, Bytes top, std::size_t rows) {
    const std::size_t height = Bytes(rows * eighths).scaled(std::min(size, top), top).count();
    return size > Bytes() ? std::max<std::size_t>(height, 1) : 0;
}

std::string axis_label(const std::string& text, std::string_view edge) {
    return format("{:>{}} {}", text, label_width - 1, edge);
}

std::size_t column_at(Time time, std::pair<Time, Time> range, std::size_t count) {
    const auto length = (range.second - range.first).count() + 1;
    const auto offset = std::clamp<Time::rep>((time - range.first).count(), 0, length - 1);
    return static_cast<std::size_t>(offset * static_cast<Time::rep>(count) / length);
}

// The largest stages have the first claim to it.
std::string stage_axis(std::vector<Stage> stages, std::pair<Time, Time> range, std::size_t count,
                       const Glyphs& glyphs) {
    std::stable_sort(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) { return a.peak > b.peak; });
    std::vector<std::string> cells(count);
    for (const Stage& stage : stages) {
        std::size_t column = column_at(stage.from, range, count);
        const std::size_t end = stage.to > range.second ? count : column_at(stage.to, range, count);
        if (stage.name.empty() || column + least_stage_columns > end || !cells[column].empty()) continue;
        cells[column++] = glyphs.stage_start;
        // A character that is not ASCII may take two columns.
        for (const char letter : stage_name(stage)) {
            if (column == end || !cells[column].empty() || static_cast<unsigned char>(letter) >= 0x80) break;
            cells[column++] = letter;
        }
    }
    std::string axis;
    for (const std::string& cell : cells) axis += cell.empty() ? glyphs.axis : cell;
    return axis;
}

} // namespace

std::vector<std::string> draw_node(const NodeProfile& node, const std::vector<Stage>& stages,
                                   std::pair<Time, Time> range, Bytes top, const Canvas& canvas) {
    const Glyphs& glyphs = canvas.utf8 ? utf8_glyphs : ascii_glyphs;
    // The last column of a terminal is left free, since writing there can wrap the line.
    const std::size_t count =
        std::clamp(canvas.width, label_width + 2 + least_columns, label_width + 2 + most_columns) - label_width - 2;
    const std::vector<Bytes> sizes = sample_columns(node.samples, range.first, range.second, count);
    const auto limit = node.limit_at(range.second);
    const bool top_is_limit = limit && top <= limit->percent(102) && top >= *limit;
    std::vector<bool> has_kill(count);
    for (const ProfileKill& kill : node.kills) has_kill[column_at(kill.time, range, count)] = true;

    std::vector<std::string> lines;
    for (std::size_t row = canvas.rows; row-- > 0;) {
        const bool is_top = row + 1 == canvas.rows;
        std::string line = is_top ? axis_label(top_is_limit ? exact_size(*limit) : rounded_size(top), glyphs.tick)
                                  : axis_label(row == 0 ? "0" : "", row == 0 ? glyphs.tick : glyphs.side);
        for (std::size_t column = 0; column < count; ++column) {
            const std::size_t height = height_of(sizes[column], top, canvas.rows);
            const std::size_t filled = std::clamp(height, row * eighths, (row + 1) * eighths) - row * eighths;
            line += is_top && has_kill[column]              ? "X"
                    : is_top && top_is_limit && filled == 0 ? glyphs.limit
                                                            : glyphs.fill[filled];
        }
        lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
    }
    lines.push_back(axis_label("", glyphs.corner) + stage_axis(stages, range, count, glyphs));
    const std::string first = elapsed_text(Time());
    lines.push_back(axis_label("", " ") +
                    format("{}{:>{}}", first, ' ' + elapsed_text(range.second - range.first), count - first.size()));
    return lines;
}

std::vector<std::string> draw_profile(const ProfileOverview& overview, const Canvas& canvas) {
    const bool draws_all = overview.by_peak.size() <= most_nodes_drawn;
    std::vector<std::string> lines;
    for (const NodeProfile* node : overview.by_peak) {
        const bool is_first = lines.empty();
        if (!is_first && !draws_all) break;
        std::vector<Stage> own;
        std::copy_if(overview.stages.begin(), overview.stages.end(), std::back_inserter(own),
                     [node](const Stage& stage) { return stage.node == node->header.node; });
        if (!is_first) lines.pop_back(); // The times are given once.
        if (overview.by_peak.size() > 1) lines.push_back(printable(node->header.node) + ':');
        const Canvas part = {canvas.width, is_first ? canvas.rows : (canvas.rows + 1) / 2, canvas.utf8};
        for (std::string& line : draw_node(*node, own, {overview.start, overview.end}, overview.chart_top(), part))
            lines.push_back(std::move(line));
    }
    return lines;
}

std::string draw_line(const std::vector<Bytes>& sizes, Bytes top, bool utf8) {
    std::string line;
    for (const Bytes size : sizes) line += (utf8 ? utf8_glyphs : ascii_glyphs).fill[height_of(size, top, 1)];
    return line;
}

} // namespace oomwhy
