#include "profiles/chart.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "policy/thinning.h"
#include "profiles/words.h"

#include <map>

namespace oomwhy {
namespace {

constexpr std::size_t program_colours = 7;
enum OtherLayer : std::size_t { shared_layer, rest_layer, swap_layer };

constexpr double chart_width = 1000, plot_left = 66, plot_right = 992, plot_top = 26, below_plot = 24;
constexpr double letter_width = 7.2, line_height = 17;
constexpr std::size_t spans_of_chart = 300, most_hover_zones = 120, most_stage_bands = 60, most_kill_signs = 20;

class Plot {
public:
    Plot(const ProfileOverview& overview, bool is_tall)
        : start(overview.start), length(std::max(overview.end - overview.start, Time(1))),
          top(overview.chart_top().percent(110)), bottom(is_tall ? 290 : 170) {}

    double x(Time time) const {
        const double share = static_cast<double>((time - start).count()) / static_cast<double>(length.count());
        return plot_left + (plot_right - plot_left) * std::clamp(share, 0.0, 1.0);
    }
    double y(Bytes size) const { return bottom - (bottom - plot_top) * std::min(size, top).in(top); }
    std::string point(Time time, Bytes size) const { return format("{:.1f},{:.1f} ", x(time), y(size)); }

    Time start, length;
    Bytes top;
    double bottom;
};

std::string svg_text(double x, double y, const char* style, const char* anchor, std::string_view text) {
    return format(R"(<text x="{:.1f}" y="{:.1f}" class="{}" text-anchor="{}">{}</text>)", x, y, style, anchor,
                  html_text(text));
}

std::string svg_line(double x1, double y1, double x2, double y2, const char* style) {
    return format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" class="{}"/>)", x1, y1, x2, y2, style);
}

std::string svg_rect(double x, double y, double width, double height, const std::string& attributes) {
    return format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}/>)", x, y, width, height,
                  attributes);
}

// Beside a point, on the side that has room.
std::string label_beside(double x, double y, const char* style, std::string_view text) {
    const bool is_right = x < (plot_left + plot_right) / 2;
    return svg_text(x + (is_right ? 9 : -9), y, style, is_right ? "start" : "end", text);
}

// 1, 2 or 5 times a power of ten, in MiB or GiB.
Bytes size_tick(Bytes top, std::uint64_t most_ticks) {
    for (Bytes power = top > Bytes::mib(500) * most_ticks ? Bytes::gib(1) : Bytes::mib(1);; power = power * 10) {
        for (const std::uint64_t factor : {1U, 2U, 5U}) {
            if (power * factor * most_ticks >= top) return power * factor;
        }
    }
}

Time time_tick(Time length) {
    constexpr int most_ticks = 9;
    for (const int seconds : {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200}) {
        if (std::chrono::seconds(seconds) * most_ticks >= length) return std::chrono::seconds(seconds);
    }
    constexpr std::chrono::hours day(24);
    return day * (length / (day * most_ticks) + 1);
}

std::string axes_svg(const Plot& plot, bool is_tall) {
    std::string svg;
    const Bytes step = size_tick(plot.top, is_tall ? 6 : 4);
    for (Bytes size; size <= plot.top; size = size + step) {
        svg += svg_line(plot_left, plot.y(size), plot_right, plot.y(size), "grid");
        svg += svg_text(plot_left - 6, plot.y(size) + 4, "tick", "end", size == Bytes() ? "0" : exact_size(size));
    }
    for (Time time{}; time <= plot.length; time += time_tick(plot.length)) {
        const double x = plot.x(plot.start + time);
        svg += svg_line(x, plot.bottom, x, plot.bottom + 5, "grid");
        svg += svg_text(x, plot.bottom + 18, "tick", x > plot_right - 30 ? "end" : "middle", elapsed_text(time));
    }
    return svg;
}

// Stages that overlap, as steps can, leave the band to the one that began first.
std::string bands_svg(const Plot& plot, const std::vector<Stage>& stages) {
    std::string svg;
    bool is_shaded = false;
    Time taken_until{};
    for (const Stage& stage : largest_stages(stages, most_stage_bands)) {
        if (stage.name.empty() || (stage.from + stage.to) / 2 < taken_until) continue;
        taken_until = stage.to;
        const double left = plot.x(stage.from);
        const double width = plot.x(stage.to) - left;
        is_shaded = !is_shaded;
        if (is_shaded) svg += svg_rect(left, 0, width, plot.bottom, R"(class="band")");
        svg += svg_line(left, 0, left, plot.bottom, "grid");
        const auto room = static_cast<std::size_t>(std::max(width - 6, 0.0) / (letter_width + 0.4));
        const std::string name = stage_name(stage);
        if (room >= name.size() || room >= 6)
            svg += svg_text(left + 5, 16, "stage", "start", room >= name.size() ? name : printable(name, room - 2));
    }
    return svg;
}

std::string areas_svg(const Plot& plot, const std::vector<ProfileSample>& samples, const Palette& palette) {
    std::vector<std::vector<Bytes>> parts;
    parts.reserve(samples.size());
    for (const ProfileSample& sample : samples) parts.push_back(palette.parts_of(sample));
    std::vector<Bytes> heights(samples.size());
    std::string svg;
    std::string upper;
    for (std::size_t layer = 0; layer < palette.layers().size(); ++layer) {
        if (std::all_of(parts.begin(), parts.end(), [layer](const auto& one) { return one[layer] == Bytes(); }))
            continue;
        std::string lower;
        for (std::size_t index = samples.size(); index-- > 0;) lower += plot.point(samples[index].time, heights[index]);
        upper.clear();
        for (std::size_t index = 0; index < samples.size(); ++index) {
            heights[index] = heights[index] + parts[index][layer];
            upper += plot.point(samples[index].time, heights[index]);
        }
        svg += format(R"svg(<polygon class="area" style="--c:var(--{})" points="{}{}"/>)svg",
                      palette.layers()[layer].colour, upper, lower);
    }
    return svg + format(R"(<polyline class="total" points="{}"/>)", upper);
}

std::string limit_svg(const Plot& plot, const NodeProfile& node) {
    if (node.limits.empty()) return {};
    const Bytes first = node.limits[0].size;
    if (std::all_of(node.limits.begin(), node.limits.end(), [&](const auto& limit) { return limit.size > plot.top; }))
        return svg_text(plot_right - 4, plot_top + 12, "alarm label", "end", "↑ limit " + exact_size(first));
    std::string path = format("M{}", plot.point(plot.start, first));
    for (const ProfileLimit& limit : node.limits)
        path += format("H{:.1f}V{:.1f}", plot.x(limit.time), plot.y(limit.size));
    // The peak's label is on the peak's side.
    const bool is_left = plot.x(node.peak()->time) > (plot_left + plot_right) / 2;
    const Bytes labelled = is_left ? first : node.limits.back().size;
    return format(R"(<path class="limit" d="{}H{}"/>)", path, plot_right) +
           svg_text(is_left ? plot_left + 5 : plot_right - 4, plot.y(labelled) - 5, "alarm label",
                    is_left ? "start" : "end", "limit " + exact_size(labelled));
}

std::string events_svg(const Plot& plot, const NodeProfile& node) {
    std::string svg;
    const ProfileSample& peak = *node.peak();
    for (std::size_t index = 0; index < std::min(node.kills.size(), most_kill_signs); ++index) {
        const ProfileKill& kill = node.kills[index];
        const double x = plot.x(kill.time);
        const double y = plot.y(std::min(node.limit_at(kill.time).value_or(peak.need()), peak.need()));
        svg += format(R"(<path class="kill" d="M{:.1f},{:.1f}l12,12m0,-12l-12,12"/>)", x - 6, y - 6);
        if (index == 0)
            svg += label_beside(x, y - 7, "alarm label",
                                (kill.victim.empty() ? "a process" : printable(kill.victim)) + " killed");
    }
    if (!node.kills.empty()) return svg;
    const double x = plot.x(peak.time);
    const double y = plot.y(peak.need());
    return format(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="3"/>)", x, y) +
           label_beside(x, y - 5, "label", rounded_size(peak.need()));
}

std::string tip_svg(const Plot& plot, const ProfileSample& sample, const Palette& palette) {
    const std::string heading =
        format("{} at {}{}", rounded_size(sample.need()), elapsed_text(sample.time - plot.start),
               sample.is_between_samples ? ", between samples" : "");
    std::vector<std::pair<std::string, std::string>> lines; // Each with its colour.
    for (const ProgramUse& program : sample.programs)
        lines.emplace_back(program_text(program), palette.colour_of(program.name));
    if (sample.shared >= Bytes::mib(1)) lines.emplace_back("shared memory, " + rounded_size(sample.shared), "shared");
    if (sample.swap >= Bytes::mib(1)) lines.emplace_back("swap, " + rounded_size(sample.swap), "swap");
    lines.resize(std::min(lines.size(), program_colours));
    std::size_t letters = heading.size();
    for (const auto& [text, colour] : lines) letters = std::max(letters, character_count(text) + 2);
    const double width = static_cast<double>(letters) * letter_width + 16;
    const double x = plot.x(sample.time);
    const double left = std::max(0.0, x + 10 + width < chart_width ? x + 10 : x - 10 - width);
    double y = plot_top + line_height + 2;
    std::string svg = "<g class=\"tip\">" + svg_line(x, plot_top, x, plot.bottom, "") +
                      svg_rect(left, plot_top, width, line_height * static_cast<double>(lines.size() + 1) + 11,
                               R"(class="box" rx="4")") +
                      svg_text(left + 8, y, "stage", "start", heading);
    for (const auto& [text, colour] : lines) {
        y += line_height;
        svg += svg_rect(left + 8, y - 9, 9, 9, format(R"svg(class="key" style="--c:var(--{})")svg", colour));
        svg += svg_text(left + 22, y, "", "start", text);
    }
    return svg + "</g>";
}

// Each zone shows the largest sample in it, so that every figure is one that was measured.
std::string hover_svg(const Plot& plot, const NodeProfile& node, const Palette& palette) {
    const auto zone_of = [&](const ProfileSample& sample) {
        return static_cast<int>((plot.x(sample.time) - plot_left) * most_hover_zones / (plot_right - plot_left));
    };
    std::vector<const ProfileSample*> shown;
    for (const ProfileSample& sample : node.samples) {
        if (shown.empty() || zone_of(*shown.back()) != zone_of(sample)) shown.push_back(&sample);
        if (sample.need() > shown.back()->need()) shown.back() = &sample;
    }
    std::string svg;
    double left = plot_left;
    for (std::size_t index = 0; index < shown.size(); ++index) {
        const double right =
            index + 1 < shown.size() ? (plot.x(shown[index]->time) + plot.x(shown[index + 1]->time)) / 2 : plot_right;
        svg += svg_rect(left, 0, right - left, plot.bottom, R"(class="zone")") + tip_svg(plot, *shown[index], palette) +
               '\n';
        left = right;
    }
    return svg;
}

} // namespace

Palette::Palette(const std::vector<const NodeProfile*>& nodes) {
    struct Seen {
        Bytes peak;
        Time first;
        std::string name;
    };
    std::map<std::string, Seen> by_name;
    Bytes peak;
    for (const NodeProfile* node : nodes) {
        peak = std::max(peak, node->peak()->need());
        for (const ProfileSample& sample : node->samples) {
            for (const ProgramUse& program : sample.programs) {
                Seen& seen = by_name.emplace(program.name, Seen{{}, sample.time, program.name}).first->second;
                seen.peak = std::max(seen.peak, program.total);
            }
        }
    }
    std::vector<Seen> programs;
    for (const auto& [name, seen] : by_name) {
        if (seen.peak >= peak.percent(3)) programs.push_back(seen);
    }
    std::stable_sort(programs.begin(), programs.end(), [](const Seen& a, const Seen& b) { return a.peak > b.peak; });
    programs.resize(std::min(programs.size(), program_colours));
    std::stable_sort(programs.begin(), programs.end(), [](const Seen& a, const Seen& b) { return a.first < b.first; });
    for (const Seen& seen : programs) layers_.push_back({seen.name, format("c{}", program_count_++)});
    layers_.insert(layers_.end(), {{"shared memory, and files kept in memory", "shared"},
                                   programs.empty() ? Layer{"memory in use", "c0"} : Layer{"all else", "rest"},
                                   {"swap", "swap"}});
    is_seen_.resize(layers_.size());
    for (const NodeProfile* node : nodes) {
        for (const ProfileSample& sample : node->samples) {
            has_spikes_ = has_spikes_ || sample.is_between_samples;
            if (sample.is_between_samples) continue;
            const std::vector<Bytes> parts = parts_of(sample);
            for (std::size_t layer = 0; layer < parts.size(); ++layer)
                is_seen_[layer] = is_seen_[layer] || parts[layer] > peak / 100;
        }
    }
}

std::vector<Bytes> Palette::parts_of(const ProfileSample& sample) const {
    std::vector<Bytes> parts(layers_.size());
    const Bytes shared = std::min(sample.shared, sample.used);
    const Bytes room = sample.used - shared;
    // Processes that have pages in common add up to more than there is.
    Bytes claimed;
    for (const ProgramUse& program : sample.programs) claimed = claimed + program.total;
    Bytes rest = room;
    for (const ProgramUse& program : sample.programs) {
        for (std::size_t layer = 0; layer < program_count_; ++layer) {
            if (layers_[layer].name != program.name) continue;
            const Bytes part = claimed > room ? program.total.scaled(room, claimed) : program.total;
            parts[layer] = parts[layer] + part;
            rest = rest - part;
        }
    }
    parts[program_count_ + shared_layer] = shared;
    parts[program_count_ + rest_layer] = rest;
    parts[program_count_ + swap_layer] = sample.swap;
    return parts;
}

std::string Palette::colour_of(const std::string& program) const {
    for (std::size_t layer = 0; layer < program_count_; ++layer) {
        if (layers_[layer].name == program) return layers_[layer].colour;
    }
    return layers_[program_count_ + rest_layer].colour;
}

std::string Palette::legend_html() const {
    std::string html = "<ul class=\"legend\">";
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
        if (is_seen_[layer])
            html += format("<li><i style=\"--c:var(--{})\"></i>{}</li>", layers_[layer].colour,
                           html_text(printable(layers_[layer].name)));
    }
    if (has_spikes_) html += R"svg(<li><i style="--c:var(--ink);width:2px"></i>a peak between samples</li>)svg";
    return html + "</ul>\n";
}

std::string chart_svg(const ProfileOverview& overview, const NodeProfile& node, const Palette& palette, bool is_tall) {
    const Plot plot(overview, is_tall);
    std::vector<Stage> stages;
    std::copy_if(overview.stages.begin(), overview.stages.end(), std::back_inserter(stages),
                 [&node](const Stage& stage) { return stage.node == node.header.node; });
    std::vector<ProfileSample> sampled;
    std::string spikes;
    for (ProfileSample& sample : thinned_samples(node.samples, spans_of_chart)) {
        const double x = plot.x(sample.time);
        sample.is_between_samples ? void(spikes += svg_line(x, plot.bottom, x, plot.y(sample.need()), "spike"))
                                  : sampled.push_back(std::move(sample));
    }
    const std::string description = format("Memory on {} over time, with a peak of {}", printable(node.header.node),
                                           rounded_size(node.peak()->need()));
    return format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", chart_width, plot.bottom + below_plot,
                  html_text(description)) +
           bands_svg(plot, stages) + axes_svg(plot, is_tall) + spikes + areas_svg(plot, sampled, palette) +
           limit_svg(plot, node) + events_svg(plot, node) + '\n' + hover_svg(plot, node, palette) + "</svg>";
}

} // namespace oomwhy
