#include "profiles/page.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "profiles/chart.h"
#include "profiles/words.h"

#include <ctime>

namespace oomwhy {
namespace {

constexpr std::size_t most_charts = 16;
constexpr std::size_t most_page_stages = 50;

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>
:root { color-scheme: light; --paper: #fff; --ink: #1b1f24; --soft: #59636e; --rule: #d8dde3; --band: #f3f5f8;
  --alarm: #c22020; --c0: #2f6fd0; --c1: #e8820c; --c2: #1c9a77; --c3: #9a5bd1; --c4: #d9548f; --c5: #2aa7c9;
  --c6: #b39a12; --shared: #8a6a4f; --rest: #b4bcc6; --swap: #6b7480 }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --paper: #14171c; --ink: #e6e9ed; --soft: #9da7b3; --rule: #343b45; --band: #1d222a;
    --alarm: #ff7b72; --c0: #5592ec; --c1: #f29b38; --c2: #35b893; --c3: #b184e4; --c4: #e876a8; --c5: #52c1df;
    --c6: #cdb636; --shared: #a98a6e; --rest: #535c68; --swap: #8b95a1 } }
body { margin: 0 auto; padding: 24px; max-width: 1000px; background: var(--paper); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; print-color-adjust: exact; -webkit-print-color-adjust: exact }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere }
h2, figcaption { margin: 20px 0 4px; font-size: 15px; font-weight: 600 }
p { margin: 6px 0 } .answer { font-size: 17px } .soft, footer { color: var(--soft); font-weight: 400 }
footer { margin-top: 24px; font-size: 13px }
.remark { padding: 6px 12px; border-left: 3px solid var(--c0); background: var(--band) }
.problem { border-color: var(--alarm) } code { white-space: nowrap }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 14px 0 0; padding: 0; list-style: none; font-size: 14px }
i { display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 2px; background: var(--c) }
figure { margin: 0; break-inside: avoid } .wide { overflow-x: auto }
svg { display: block; width: 100%; min-width: 640px; font-size: 12.5px } text { fill: var(--ink) }
.tick { fill: var(--soft) } .grid { stroke: var(--rule) } .band { fill: var(--band) } .stage { font-weight: 600 }
.area, .key { fill: var(--c) } .total { fill: none; stroke: var(--ink); stroke-width: .75; stroke-linejoin: round; opacity: .55 }
.spike { stroke: var(--ink); stroke-width: 1.5 } .dot { fill: var(--ink) }
.limit { fill: none; stroke: var(--alarm); stroke-width: 1.5; stroke-dasharray: 6 4 }
.kill { fill: none; stroke: var(--alarm); stroke-width: 2.5 } .alarm { fill: var(--alarm); font-weight: 600 }
.label { paint-order: stroke; stroke: var(--paper); stroke-width: 4px; stroke-linejoin: round; font-weight: 600 }
.zone { fill: transparent } .tip { display: none; pointer-events: none } .zone:hover + .tip { display: block }
.tip line { stroke: var(--ink) } .box { fill: var(--paper); stroke: var(--soft) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th { color: var(--soft); font-size: 12px; letter-spacing: .04em } tr { break-inside: avoid }
th, td { padding: 5px 16px 5px 0; border-bottom: 1px solid var(--rule); text-align: left }
.figure { text-align: right; white-space: nowrap } .highest { font-weight: 700 }
.bar { width: 18%; min-width: 60px } .bar i { display: block; margin: 0 }
@media print { body { padding: 0; max-width: none; font-size: 12px } svg { min-width: 0 } .screen { display: none } }
</style>
)";

std::string start_text(const ProfileOverview& overview) {
    const std::time_t start = std::chrono::duration_cast<std::chrono::seconds>(overview.start).count();
    std::tm local{};
    std::array<char, 64> text{};
    if (overview.profile.record || ::localtime_r(&start, &local) == nullptr) return {};
    std::strftime(text.data(), text.size(), "Started %Y-%m-%d %H:%M %Z. ", &local);
    return text.data();
}

std::string answer_html(const ProfileOverview& overview) {
    std::string answer = peak_text(overview);
    answer[0] = 'P';
    const auto top = largest_stages(overview.stages, 1);
    const bool names_stage = !top.empty() && !top[0].name.empty() && top[0].node == overview.fullest().header.node &&
                             top[0].from <= overview.peak.time && overview.peak.time <= top[0].to;
    return format("<p class=\"answer\">{}{}.</p>\n", html_text(answer),
                  names_stage ? format(", in <b>{}</b>", html_text(stage_name(top[0]))) : "");
}

// An option is not to be broken at its dashes.
std::string remark_html(std::string_view remark, bool is_problem) {
    std::string html;
    while (!remark.empty()) {
        const std::string word = html_text(take_until(remark, ' '));
        html += starts_with(word, "--") ? "<code>" + word + "</code> " : word + ' ';
    }
    return format("<p class=\"remark{}\">{}</p>\n", is_problem ? " problem" : "", html);
}

std::string table_html(const ProfileOverview& overview, const std::vector<Stage>& shown, const Palette& palette) {
    if (shown.empty()) return {};
    const StageTable table = stage_table(overview, shown);
    const auto cells = [&table](const std::vector<std::string>& row, const char* tag, const std::string& bar) {
        std::string html;
        for (std::size_t index = 0; index < row.size(); ++index) {
            std::string_view text = row[index];
            if (&row == &table.headings) consume(text, ">");
            if (index + 1 == row.size()) html += format("<{0} class=\"bar\">{1}</{0}>", tag, bar);
            html += format("<{0}{1}>{2}</{0}>", tag, table.headings[index][0] == '>' ? " class=\"figure\"" : "",
                           html_text(text));
        }
        return html;
    };
    const Bytes highest = std::max(largest_stages(shown, 1)[0].peak, Bytes(1));
    std::string html = "<h2>Stages</h2><div class=\"wide\"><table><thead><tr>" + cells(table.headings, "th", "") +
                       "</tr></thead><tbody>\n";
    for (std::size_t index = 0; index < shown.size(); ++index) {
        const Stage& stage = shown[index];
        const std::string bar =
            format("<i style=\"--c:var(--{});width:{:.1f}%\"></i>",
                   palette.colour_of(stage.largest ? stage.largest->name : ""), 100 * stage.peak.in(highest));
        html += format("<tr{}>{}</tr>\n", stage.peak == highest ? " class=\"highest\"" : "",
                       cells(table.rows[index], "td", bar));
    }
    return html + "</tbody></table></div>\n";
}

std::string figure_html(const ProfileOverview& overview, const NodeProfile& node, const Palette& palette) {
    const bool is_main = &node == &overview.fullest();
    return format("<figure><figcaption>{} <span class=\"soft\">peak {}</span></figcaption><div "
                  "class=\"wide\">{}</div></figure>\n",
                  html_text(printable(node.header.node)), rounded_size(node.peak()->need()),
                  chart_svg(overview, node, palette, is_main));
}

} // namespace

std::string profile_page(const ProfileOverview& overview, std::optional<bool> is_running) {
    const Profile& profile = overview.profile;
    std::vector<const NodeProfile*> charted = overview.by_peak;
    charted.resize(std::min(charted.size(), most_charts));
    const Palette palette(charted);
    const std::vector<Stage> shown = overview.shown_stages(most_page_stages);

    std::string html = page_head;
    html += format("<title>Memory of {0}</title></head><body>\n<h1>Memory of {0}</h1>\n",
                   html_text(profile_title(profile)));
    html += answer_html(overview);
    for (const std::string& problem : profile.problems) html += remark_html(problem, true);
    for (const std::string& remark : profile_remarks(overview, shown.size(), is_running))
        html += remark_html(remark, false);
    html += palette.legend_html();
    // With a few nodes, their charts are compared side by side. With more, the table must not be far down.
    const bool table_is_last = charted.size() <= 2;
    for (const NodeProfile* node : charted) {
        html += figure_html(overview, *node, palette);
        if (node == (table_is_last ? charted.back() : charted.front())) html += table_html(overview, shown, palette);
    }
    if (charted.size() < profile.nodes.size()) {
        html += remark_html(format("The other {} nodes had lower peaks, down to {}. --node NAME draws any of them.",
                                   profile.nodes.size() - charted.size(),
                                   rounded_size(overview.by_peak.back()->peak()->need())),
                            false);
    }
    html +=
        format("<footer>{}Memory is counted without file cache{}. <span class=\"screen\">Point at a chart for its "
               "figures. </span>Made by oomwhy.</footer></body></html>\n",
               html_text(start_text(overview)), profile.record ? ", from the coarse curve in the job's record" : "");
    return html;
}

} // namespace oomwhy
