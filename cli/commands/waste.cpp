// `oomwhy waste`
#include "base/format.h"
#include "commands/command.h"
#include "jobs/history.h"
#include "summaries/waste_table.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* waste_help =
    "Usage: oomwhy waste [--by name|user|account|partition] [--top N] [--name NAME] " OOMWHY_FILTERS_USAGE
    R"help( [--verbose] [--json]

Shows which jobs held memory that they did not use, and what they should ask for. Sizes are for one node. A GB-hour is
1G held for an hour.

  --by KEY               what a row is; the default is name, where each user's jobs have rows of their own
  --top N                only the first N rows; the default is 20, or all of them in JSON
  -v, --verbose          say which way each rough figure errs
)help" OOMWHY_FILTERS_HELP R"help(
Examples:
  oomwhy waste
  oomwhy waste --all-users --since now-30days --by account

Exit status: 0 success, with or without jobs; 2 bad usage; 4 sacct failed.)help";

// By the row's key, then the user, then the name.
using WorkTable = std::map<std::array<std::string, 3>, Work>;

WorkTable gather_work(const JobQuery& query, const std::string& by) {
    const Progress progress("asking Slurm about " + scope_phrase(query));
    WorkTable table;
    const auto add = [&](const Job& job) {
        // The parts of a heterogeneous job share a name, and not a size.
        const std::string name = job.work_name() + (job.id.part ? format(" (part {})", *job.id.part) : "");
        table[{by == "name"      ? name
               : by == "user"    ? job.user
               : by == "account" ? job.account
                                 : job.partition,
               job.user, name}]
            .add(job);
    };
    if (query.is_of_own_jobs()) {
        for (const Job& job : read_history(query, nullptr).jobs) add(job);
    } else { // Others' files are seldom readable, and too many.
        for_each_measured_job(query, add);
    }
    return table;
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
    const std::size_t top = arguments.number("top", 1'000'000'000).value_or(arguments.has("json") ? npos : 20);
    const JobQuery query = arguments.query();
    WasteReport report;
    report.by = arguments.choice("by", "name,user,account,partition").value_or("name");
    report.scope = scope_phrase(query);
    report.shows_users = !query.is_of_own_jobs();
    const WorkTable table = gather_work(query, report.by);
    if (!table.empty() && !measurement_failure().empty())
        warn("MaxRSS is not trusted, because " + measurement_failure());
    report.rows = ranked_rows(table, report.by);
    for (const WasteRow& row : report.rows) report.totals.add(row.totals);
    report.rows_left_out = report.rows.size() - std::min(report.rows.size(), top);
    report.rows.resize(report.rows.size() - report.rows_left_out);
    arguments.has("json") ? print_waste_json(report) : print_waste_table(report, arguments.has("verbose"));
    return Exit::ok;
}

} // namespace

Command waste_command() {
    return with_filters({{"verbose"}, {"by", "top"}, 0, 0, waste_help, print_waste});
}

} // namespace oomwhy
