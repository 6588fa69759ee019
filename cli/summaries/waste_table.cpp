#include "summaries/waste_table.h"

#include "base/format.h"
#include "csv/row.h"
#include "summaries/figures.h"
#include "terminal/output.h"
#include "terminal/table.h"
#include "text/phrases.h"

#include <cmath>

namespace oomwhy {
namespace {

std::string advice_of(const WasteRow& row) {
    if (row.work->is_sized) return "the same: oomwhy sets the size";
    const auto request = row.waste.request();
    if (!request) return row.waste.next ? "unknown: not measured" : "unknown: no run completed";
    const Sizing& sizing = row.waste.next->sizing;
    std::string advice = *request == row.work->asked ? "the same" : "--mem=" + slurm_size(*request);
    if (*request > row.work->asked) advice += " (more: a run had too little)";
    if (sizing.outliers > 0)
        advice += format("; {} of {} runs {} more", sizing.outliers, sizing.runs,
                         sizing.outliers_are_certain ? "needed" : "may have needed");
    return advice;
}

std::string unused_cell(const UseTotals& totals, bool is_verbose) {
    return bounded(bound_of_unused(totals), gb_hours(totals.unused_mib_seconds), is_verbose);
}

std::optional<double> unused_percent(const UseTotals& totals) {
    if (!known_unused(totals) || totals.held_mib_seconds == 0) return std::nullopt;
    return 100 * static_cast<double>(totals.unused_mib_seconds) / static_cast<double>(totals.held_mib_seconds);
}

// Rounded down.
std::optional<int> whole_unused_percent(const UseTotals& totals) {
    return mapped(unused_percent(totals), [](double percent) { return static_cast<int>(percent); });
}

std::string unused_share(const UseTotals& totals, bool in_words) {
    const auto percent = whole_unused_percent(totals);
    return percent ? bounded(bound_of_unused(totals), format("{}%", *percent), in_words) : "?";
}

// In GB-hours. Where nothing ran, nothing was unused.
std::optional<double> change_of_unused(const UseTotals& now, const UseTotals& before) {
    const auto is_known = [](const UseTotals& totals) { return totals.runs() == 0 || known_unused(totals); };
    if (!is_known(now) || !is_known(before)) return std::nullopt;
    return in_gb_hours(now.unused_mib_seconds) - in_gb_hours(before.unused_mib_seconds);
}

std::string signed_hours(double hours) {
    return std::abs(hours) < 0.01 ? "0" : (hours < 0 ? '-' : '+') + hours_figure(std::abs(hours));
}

std::string change_cell(const WasteRow& row) {
    return row.before.runs() == 0 ? "new"
                                  : mapped(change_of_unused(row.totals, row.before), signed_hours).value_or("?");
}

void print_names(const WasteReport& report, bool is_verbose) {
    const auto shown = [&](std::vector<std::string> cells) {
        if (report.before.runs() == 0) cells.erase(cells.begin() + 7);
        if (!report.shows_users) cells.erase(cells.begin() + 1);
        return cells;
    };
    Table table(
        shown({"NAME", "USER", ">RUNS", ">ASKED", ">PEAK", ">UNUSED GB-h", ">SHARE", ">CHANGE", ">OOM", "ASK FOR"}));
    for (const WasteRow& row : report.rows) {
        const auto& peaks = row.waste.peaks;
        table.add(shown({printable(row.key, 48), printable(row.user), std::to_string(row.totals.runs()),
                         slurm_size(row.work->asked),
                         bounded(row.waste.peak_bound, peaks ? short_size(peaks->most) : "", is_verbose),
                         unused_cell(row.totals, is_verbose), unused_share(row.totals, false), change_cell(row),
                         std::to_string(row.totals.lost_runs), advice_of(row)}));
    }
    table.print();
}

void print_groups(const WasteReport& report, bool is_verbose) {
    const auto shown = [&](std::vector<std::string> cells) {
        if (report.before.runs() == 0) cells.erase(cells.begin() + 5);
        return cells;
    };
    Table table(shown({upper_case(report.by), ">RUNS", ">HELD GB-h", ">UNUSED GB-h", ">SHARE", ">CHANGE", ">OOM",
                       ">LOST GB-h", "MOST TO SAVE"}));
    for (const WasteRow& row : report.rows) {
        const std::string saving = format("{}{}: {} in place of {}", in_quotes(row.name, 48),
                                          report.by == "user" ? "" : " of " + printable(row.user), advice_of(row),
                                          slurm_size(row.work->asked));
        table.add(shown({row.key.empty() ? "-" : printable(row.key), std::to_string(row.totals.runs()),
                         gb_hours(row.totals.held_mib_seconds), unused_cell(row.totals, is_verbose),
                         unused_share(row.totals, false), change_cell(row), std::to_string(row.totals.lost_runs),
                         gb_hours(row.totals.lost_mib_seconds), row.waste.saved_mib_seconds > 0 ? saving : "-"}));
    }
    table.print();
}

std::string held_phrase(const UseTotals& totals) {
    const std::string held = format("held {} GB-hours of memory in {}", gb_hours(totals.held_mib_seconds),
                                    count_phrase(totals.runs(), "run"));
    return unused_percent(totals) ? format("{}, and left {} of it unused", held, unused_share(totals, true)) : held;
}

std::string lost_phrase(const UseTotals& totals) {
    if (totals.lost_runs == 0) return {};
    const std::uint64_t percent = totals.lost_mib_seconds * 100 / std::max<std::uint64_t>(totals.held_mib_seconds, 1);
    return format("{} {} short of memory and did not complete, after {} GB-hours ({}% of all) and {} core-hours",
                  count_phrase(totals.lost_runs, "run"), totals.lost_runs == 1 ? "was" : "were",
                  gb_hours(totals.lost_mib_seconds),
                  percent == 0 && totals.lost_mib_seconds > 0 ? "<1" : std::to_string(percent),
                  hours_figure(in_hours(totals.lost_core_seconds)));
}

std::string spared_phrase(const UseTotals& totals) {
    if (totals.sized_runs == 0) return {};
    const auto spared = static_cast<std::uint64_t>(std::abs(totals.spared_mib_seconds));
    std::string chose = format("oomwhy chose the size of {}", count_phrase(totals.sized_runs, "run"));
    if (spared == 0) return chose;
    return format("{}, which {} {} GB-hours", chose,
                  totals.spared_mib_seconds > 0 ? "saved" : "with their retries cost", gb_hours(spared));
}

std::string change_phrase(const UseTotals& now, const UseTotals& before) {
    std::vector<std::string> parts;
    if (const auto hours = change_of_unused(now, before)) parts.push_back(signed_hours(*hours) + " GB-hours unused");
    const auto share = whole_unused_percent(now), share_before = whole_unused_percent(before);
    if (share && share_before) parts.push_back(format("{:+} points in the unused share", *share - *share_before));
    parts.push_back(format("{:+} in runs lost (from {})",
                           static_cast<std::int64_t>(now.lost_runs) - static_cast<std::int64_t>(before.lost_runs),
                           before.lost_runs));
    return join(parts, ", ");
}

Message waste_overview(const WasteReport& report) {
    const UseTotals& totals = report.totals;
    Message message = {totals.runs() == 0 ? "no run has ended among " + report.scope
                                          : format("{} {}", report.scope, held_phrase(totals))};
    message.add("lost", lost_phrase(totals)).add("sized", spared_phrase(totals));
    if (!report.period_before || report.before.runs() == 0) return message;
    const std::chrono::seconds length(report.period_before->end - report.period_before->start);
    message.add("before", format("in the {} before, they {}", duration_text(length), held_phrase(report.before)));
    return message.add("change", change_phrase(totals, report.before));
}

JsonObject& add_use_totals(JsonObject& json, const UseTotals& totals) {
    json.add("runs", totals.runs()).add("unmeasured_runs", totals.runs_with(UseBasis::unknown));
    json.add("held_mib_seconds", totals.held_mib_seconds).add("unused_mib_seconds", known_unused(totals));
    json.add("unused_percent", whole_unused_percent(totals)).add("unused_is", bound_names.of(bound_of_unused(totals)));
    json.add("lost_runs", totals.lost_runs).add("lost_mib_seconds", totals.lost_mib_seconds);
    json.add("sized_runs", totals.sized_runs).add("saved_by_sizing_mib_seconds", totals.spared_mib_seconds);
    return json.add("lost_core_seconds", totals.lost_core_seconds);
}

std::optional<JsonObject> before_json(const UseTotals& before) {
    JsonObject json;
    return before.runs() > 0 ? std::optional(add_use_totals(json, before)) : std::nullopt;
}

CsvRow& add_use_cells(CsvRow& row, const UseTotals& totals) {
    row.add(totals.runs()).add(in_gb_hours(totals.held_mib_seconds));
    row.add(totals.runs() == 0 ? 0 : mapped(known_unused(totals), in_gb_hours)).add(unused_percent(totals));
    row.add(totals.runs() == 0 ? "" : bound_names.of(bound_of_unused(totals))).add(totals.lost_runs);
    row.add(in_gb_hours(totals.lost_mib_seconds)).add(in_hours(totals.lost_core_seconds)).add(totals.sized_runs);
    const double saved = in_gb_hours(static_cast<std::uint64_t>(std::abs(totals.spared_mib_seconds)));
    return row.add(totals.spared_mib_seconds < 0 ? -saved : saved);
}

JsonObject row_json(const WasteRow& row, const std::string& by) {
    const Waste& waste = row.waste;
    JsonObject work;
    work.add("name", row.name).add("user", row.user).add("asked_bytes", row.work->asked);
    work.add("median_bytes", mapped(waste.peaks, std::mem_fn(&Spread::median)))
        .add("largest_bytes", mapped(waste.peaks, std::mem_fn(&Spread::most)));
    work.add("peak_is", bound_names.of(waste.peak_bound)).add("request", mapped(waste.request(), slurm_size));
    work.add("request_bytes", waste.request()).add("outliers", waste.next ? waste.next->sizing.outliers : 0);
    add_use_totals(work.add("advice", advice_of(row)), row.work->totals);
    if (by == "name") return work.add("before", before_json(row.before));
    JsonObject group;
    return add_use_totals(group.add(by, row.key), row.totals).add("before", before_json(row.before)).add("worst", work);
}

} // namespace

void print_waste_table(const WasteReport& report, bool is_verbose) {
    const MessageStyle style = stdout_style();
    print_line(message_text(waste_overview(report), style));
    report.by == "name" ? print_names(report, is_verbose) : print_groups(report, is_verbose);
    if (report.rows_left_out > 0) print_line(format("and {} more: see --top", report.rows_left_out));
    if (report.totals.runs_with(UseBasis::peak) == report.totals.runs()) return;
    print_line(message_text({"Slurm's own figures are rough (~) or tell nothing (?). Jobs that are submitted with "
                             "--oomwhy-comment=always have true ones."},
                            style));
}

// Row by row, since a site can have as many names as jobs.
void print_waste_json(const WasteReport& report) {
    JsonList groups("groups");
    for (const WasteRow& row : report.rows) print_line(groups.item(row_json(row, report.by)));
    const auto period_json = [](const Period& period) {
        return JsonObject().add("start", period.start).add("end", period.end);
    };
    JsonObject totals, rest;
    rest.add("totals", add_use_totals(totals, report.totals).add("before", before_json(report.before)));
    rest.add("period_before", mapped(report.period_before, period_json));
    print_line(groups.end(rest.add("scope", report.scope)));
}

void print_waste_csv(const WasteReport& report) {
    constexpr std::array figures = {
        "runs",      "held_gb_hours", "unused_gb_hours", "unused_percent", "unused_is",
        "lost_runs", "lost_gb_hours", "lost_core_hours", "sized_runs",     "saved_by_sizing_gb_hours"};
    const bool is_by_name = report.by == "name";
    std::string headings = is_by_name ? "name,user" : report.by;
    for (const char* period : {"", "before_"}) {
        for (const char* figure : figures) headings += format(",{}{}", period, figure);
    }
    print_line(format("{},unused_gb_hours_change,{}asked_bytes,largest_bytes,request_bytes", headings,
                      is_by_name ? "" : "worst_name,worst_user,"));
    for (const WasteRow& row : report.rows) {
        CsvRow cells;
        cells.add(row.key);
        if (is_by_name) cells.add(row.user);
        add_use_cells(cells, row.totals);
        report.period_before ? add_use_cells(cells, row.before).add(change_of_unused(row.totals, row.before))
                             : cells.add_empty(figures.size() + 1);
        if (!is_by_name) cells.add(row.name).add(row.user);
        cells.add(row.work->asked).add(mapped(row.waste.peaks, std::mem_fn(&Spread::most))).add(row.waste.request());
        print_line(cells.text());
    }
}

} // namespace oomwhy
