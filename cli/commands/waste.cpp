// `oomwhy waste`
#include "base/format.h"
#include "commands/command.h"
#include "jobs/history.h"
#include "slurm/program.h"
#include "summaries/waste_table.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* waste_help =
    "Usage: oomwhy waste [--by name|user|account|partition] [--top N] [--name NAME] " OOMWHY_FILTERS_USAGE
    R"help( [--verbose] [--json | --csv]

Shows which jobs held memory that they did not use, and what they should ask for. Sizes are for one node. A GB-hour is
1G held for an hour. SHARE is the unused part of what was held. OOM counts the runs that were short of memory and did
not complete. CHANGE is in unused GB-hours, since the period before.

  --by KEY               what a row is; the default is name, where each user's jobs have rows of their own
  --top N                only the first N rows; the default is 20, or all of them in JSON and CSV
  --csv                  for a spreadsheet
  -v, --verbose          say which way each rough figure errs
)help" OOMWHY_FILTERS_HELP R"help(
Examples:
  oomwhy waste
  oomwhy waste --all-users --since now-30days --by account
  oomwhy waste --all-users --since 2026-01-01 --until 2026-02-01 --by account --csv >january.csv

Exit status: 0 success, with or without jobs; 2 bad usage; 4 sacct failed.)help";

// By the row's key, then the user, then the name.
using WorkTable = std::map<std::array<std::string, 3>, Work>;

std::array<std::string, 3> keys_of(const Job& job, const std::string& by) {
    const std::string name = name_of_work(job);
    return {by == "name"      ? name
            : by == "user"    ? job.user
            : by == "account" ? job.account
                              : job.partition,
            job.user, name};
}

void for_each_job_of_waste(const JobQuery& query, const std::function<void(const Job&)>& visit) {
    const Progress progress("asking Slurm about " + scope_phrase(query));
    if (query.is_of_own_jobs()) {
        for (const Job& job : read_history(query, nullptr).jobs) visit(job);
    } else { // Others' files are seldom readable, and too many.
        for_each_measured_job(query, visit);
    }
}

// A run that spans both periods counts in the later.
void add_period_before(WasteReport& report, JobQuery query, const Period& period) {
    const auto slurm_time = [](std::time_t time) { return date_text(time) + 'T' + clock_text(time); };
    query.since = slurm_time(period.start);
    query.until = slurm_time(period.end);
    const bool is_by_name = report.by == "name";
    std::map<std::pair<std::string, std::string>, UseTotals> by_row;
    try {
        for_each_job_of_waste(query, [&](const Job& job) {
            UseTotals& totals = by_row[{keys_of(job, report.by)[0], is_by_name ? job.user : ""}];
            for (const RunUse& use : uses_of(job)) {
                if (period.has(use.end)) totals.add(use);
            }
        });
    } catch (const SlurmError& error) {
        return warn(format("the period before is left out, because {}", error.what()));
    }
    report.period_before = period;
    for (const auto& [key, totals] : by_row) report.before.add(totals);
    for (WasteRow& row : report.rows) {
        if (const auto found = by_row.find({row.key, is_by_name ? row.user : ""}); found != by_row.end())
            row.before = found->second;
    }
}

std::vector<WasteRow> ranked_rows(const WorkTable& table, const std::string& by) {
    std::vector<WasteRow> rows;
    rows.reserve(by == "name" ? table.size() : 0);
    for (const auto& [keys, work] : table) {
        if (work.uses.empty()) continue;
        if (rows.empty() || by == "name" || rows.back().key != keys[0]) rows.emplace_back().key = keys[0];
        WasteRow& row = rows.back();
        row.totals.add(work.totals);
        const Waste waste = waste_of(work);
        if (row.work == nullptr || std::pair(waste.saved_mib_seconds, work.totals.unused_mib_seconds) >
                                       std::pair(row.waste.saved_mib_seconds, row.work->totals.unused_mib_seconds))
            row = {keys[0], row.totals, keys[1], keys[2], &work, waste};
    }
    std::sort(rows.begin(), rows.end(), [](const WasteRow& a, const WasteRow& b) {
        return std::tie(b.totals.unused_mib_seconds, b.totals.held_mib_seconds, a.key, a.user) <
               std::tie(a.totals.unused_mib_seconds, a.totals.held_mib_seconds, b.key, b.user);
    });
    return rows;
}

Exit print_waste(const Arguments& arguments) {
    arguments.refuse_together("json", "csv");
    const bool is_table = !arguments.has("json") && !arguments.has("csv");
    const std::size_t top = arguments.number("top", 1'000'000'000).value_or(is_table ? 20 : npos);
    const JobQuery query = arguments.query();
    WasteReport report;
    report.by = arguments.choice("by", "name,user,account,partition").value_or("name");
    report.scope = scope_phrase(query);
    report.shows_users = !query.is_of_own_jobs();
    const auto before = period_before(query.since.value(), query.until.value_or("now"), std::time(nullptr));
    WorkTable table;
    for_each_job_of_waste(query, [&](const Job& job) { table[keys_of(job, report.by)].add(job); });
    if (!table.empty() && !measurement_failure().empty())
        warn("MaxRSS is not trusted, because " + measurement_failure());
    report.rows = ranked_rows(table, report.by);
    for (const WasteRow& row : report.rows) report.totals.add(row.totals);
    report.rows_left_out = report.rows.size() - std::min(report.rows.size(), top);
    report.rows.resize(report.rows.size() - report.rows_left_out);
    if (before) add_period_before(report, query, *before);
    if (is_table) {
        print_waste_table(report, arguments.has("verbose"));
    } else {
        arguments.has("json") ? print_waste_json(report) : print_waste_csv(report);
    }
    return Exit::ok;
}

} // namespace

Command waste_command() {
    return with_filters({{"verbose", "csv"}, {"by", "top"}, 0, 0, waste_help, print_waste});
}

} // namespace oomwhy
