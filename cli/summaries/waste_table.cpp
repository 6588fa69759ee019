#include "summaries/waste_table.h"

#include "base/format.h"
#include "terminal/output.h"
#include "terminal/table.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

// "5.1G" or "103M"
std::string short_size(Bytes size) {
    const bool is_in_gib = size >= Bytes::gib(1);
    const double count = size.in(is_in_gib ? Bytes::gib(1) : Bytes::mib(1));
    return format("{:.{}f}{}", count, count < 10 ? 1 : 0, is_in_gib ? 'G' : 'M');
}

// "9,310" or "0.02"
std::string gb_hours(std::uint64_t mib_seconds) {
    const double hours = static_cast<double>(mib_seconds) / 1024 / 3600;
    if (hours < 0.01) return mib_seconds == 0 ? "0" : "<0.01";
    std::string figure = format("{:.{}f}", hours, hours >= 10 ? 0 : hours >= 1 ? 1 : 2);
    for (std::size_t end = figure.size(); hours >= 10 && end > 3; end -= 3) figure.insert(end - 3, ",");
    return figure;
}

std::string bounded(Bound bound, const std::string& figure, bool is_verbose) {
    if (bound == Bound::unknown) return "?";
    if (bound == Bound::exact || starts_with(figure, "<")) return figure;
    return is_verbose ? format("{} {}", bound_names.of(bound), figure) : '~' + figure;
}

std::optional<Bytes> request_of(const Waste& waste) {
    return waste.next && !waste.only_repeats_request ? std::optional(waste.next->request.size) : std::nullopt;
}

std::string advice_of(const WasteRow& row) {
    const auto request = request_of(row.waste);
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

void print_names(const WasteReport& report, bool is_verbose) {
    const auto with_user = [&](std::vector<std::string> cells, const std::string& user) {
        if (report.shows_users) cells.insert(cells.begin() + 1, printable(user));
        return cells;
    };
    Table table(with_user({"NAME", ">RUNS", ">ASKED", ">PEAK", ">UNUSED GB-h", "ASK FOR"}, "USER"));
    for (const WasteRow& row : report.rows) {
        const auto& peaks = row.waste.peaks;
        table.add(with_user({printable(row.key, 48), std::to_string(row.totals.runs()), slurm_size(row.work->asked),
                             bounded(row.waste.peak_bound, peaks ? short_size(peaks->most) : "", is_verbose),
                             unused_cell(row.totals, is_verbose), advice_of(row)},
                            row.user));
    }
    table.print();
}

void print_groups(const WasteReport& report, bool is_verbose) {
    Table table({upper_case(report.by), ">RUNS", ">HELD GB-h", ">UNUSED GB-h", "MOST TO SAVE"});
    for (const WasteRow& row : report.rows) {
        const std::string change = format("{}{}: {} in place of {}", in_quotes(row.name, 48),
                                          report.by == "user" ? "" : " of " + printable(row.user), advice_of(row),
                                          slurm_size(row.work->asked));
        table.add({row.key.empty() ? "-" : printable(row.key), std::to_string(row.totals.runs()),
                   gb_hours(row.totals.held_mib_seconds), unused_cell(row.totals, is_verbose),
                   row.waste.saved_mib_seconds > 0 ? change : "-"});
    }
    table.print();
}

std::string waste_headline(const WasteReport& report) {
    const UseTotals& totals = report.totals;
    if (totals.runs() == 0) return "no run has ended among " + report.scope;
    std::string held = format("{} held {} GB-hours of memory in {}", report.scope, gb_hours(totals.held_mib_seconds),
                              count_phrase(totals.runs(), "run"));
    const Bound bound = bound_of_unused(totals);
    if (bound == Bound::unknown || totals.held_mib_seconds == 0) return held;
    return format("{}, and left {} of it unused", held,
                  bounded(bound, format("{}%", totals.unused_mib_seconds * 100 / totals.held_mib_seconds), true));
}

JsonObject& add_use_totals(JsonObject& json, const UseTotals& totals) {
    const Bound bound = bound_of_unused(totals);
    json.add("runs", totals.runs()).add("unmeasured_runs", totals.runs_with(UseBasis::unknown));
    json.add("held_mib_seconds", totals.held_mib_seconds);
    json.add("unused_mib_seconds", bound == Bound::unknown ? std::nullopt : std::optional(totals.unused_mib_seconds));
    return json.add("unused_is", bound_names.of(bound));
}

JsonObject row_json(const WasteRow& row, const std::string& by) {
    const Waste& waste = row.waste;
    JsonObject work;
    work.add("name", row.name).add("user", row.user).add("asked_bytes", row.work->asked);
    work.add("median_bytes", mapped(waste.peaks, std::mem_fn(&Spread::median)))
        .add("largest_bytes", mapped(waste.peaks, std::mem_fn(&Spread::most)));
    work.add("peak_is", bound_names.of(waste.peak_bound)).add("request", mapped(request_of(waste), slurm_size));
    work.add("request_bytes", request_of(waste)).add("outliers", waste.next ? waste.next->sizing.outliers : 0);
    add_use_totals(work.add("advice", advice_of(row)), row.work->totals);
    if (by == "name") return work;
    JsonObject group;
    return add_use_totals(group.add(by, row.key), row.totals).add("worst", work);
}

} // namespace

void print_waste_table(const WasteReport& report, bool is_verbose) {
    const MessageStyle style = stdout_style();
    print_line(message_text({waste_headline(report)}, style));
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
    JsonObject totals;
    print_line(
        groups.end(JsonObject().add("totals", add_use_totals(totals, report.totals)).add("scope", report.scope)));
}

} // namespace oomwhy
