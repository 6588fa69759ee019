// `oomwhy list`
#include "base/format.h"
#include "command.h"
#include "commands/job_json.h"
#include "slurm/query.h"

#include <algorithm>
#include <set>

namespace oomwhy {
namespace {

constexpr const char* list_help =
    R"help(Usage: oomwhy list [JOBID] [--since TIME] [--all-users] [--by cause|user|node] [--indices] [--json]

Lists the jobs that have a record or a step in the state OUT_OF_MEMORY, whatever their own state, and totals them
as the request's fault, the site's, or unknown. A job that was requeued is listed with its last run that was hit.

  --since TIME   as sacct's --starttime; without a JOBID, the default is now-7days
  --all-users    everybody's jobs, as far as sacct shows them to you
  --by KEY       a table of totals instead of the jobs
  --indices      only the indices of the array JOBID's tasks that had a kill in their last run

Examples:
  oomwhy list --since 2026-01-01 --all-users --by node
  oomwhy list 4242 --indices | xargs -r -I{} sbatch --array={} --mem=16G job.sh

Exit status: 0 success, with or without jobs; 2 bad usage; 3 no such job; 4 sacct failed.)help";

constexpr const char* unrecorded = "-";

struct Totals {
    std::array<std::uint64_t, 3> by_fault{};

    void add(const Run& run) { ++by_fault[static_cast<std::size_t>(fault_of(run))]; }
    std::uint64_t jobs() const { return by_fault[0] + by_fault[1] + by_fault[2]; }
    JsonObject json(JsonObject object = {}) const {
        object.add("jobs", jobs());
        for (std::size_t fault = 0; fault < by_fault.size(); ++fault)
            object.add(fault_names.all[fault], by_fault[fault]);
        return object;
    }
    std::string text() const {
        return format("{} {}: {} the request's fault, {} the site's, {} unknown", jobs(), jobs() == 1 ? "job" : "jobs",
                      by_fault[0], by_fault[1], by_fault[2]);
    }
};

std::string_view cause_of(const Run& run) {
    return run.record ? cause_codes.of(run.record->cause) : unrecorded;
}

// Snakemake names all the jobs of a workflow by one UUID, which tells nobody anything.
std::string name_of(const Job& job) {
    if (job.rule.empty() || job.rule == job.name) return printable(job.name, 40);
    const bool is_uuid = job.name.size() >= 36 && std::count(job.name.begin(), job.name.end(), '-') >= 4;
    const std::string rule = "rule " + printable(job.rule, 40);
    return is_uuid ? rule : format("{} ({})", printable(job.name, 40), rule);
}

// Padded here, since fmt's padding takes a third of the time of a long list.
std::string job_row(const std::array<std::string_view, 7>& cells) {
    constexpr std::array<std::size_t, 6> widths = {13, 10, 13, 12, 7, 10};
    std::string row;
    row.reserve(128);
    for (std::size_t column = 0; column < widths.size(); ++column) {
        row.append(cells[column]).append(widths[column] - std::min(cells[column].size(), widths[column]) + 1, ' ');
    }
    row.append(cells.back());
    return row;
}

void list_jobs(const JobQuery& query, bool as_json) {
    Totals totals;
    for_each_job(query, [&](const Job& job) {
        const Run* run = job.hit_run();
        if (run == nullptr) return;
        const bool is_first = totals.jobs() == 0;
        totals.add(*run);
        if (as_json) return print_line((is_first ? "{\"jobs\":[" : ",") + to_json(job, *run).text());
        if (is_first) print_line(job_row({"JOBID", "USER", "STATE", "CAUSE", "FAULT", "NODE", "NAME"}));
        print_line(job_row({printable(job.id), printable(job.user), printable(job.last.state), cause_of(*run),
                            fault_names.of(fault_of(*run)), printable(run->node()), name_of(job)}));
    });
    if (!as_json) return print_line(totals.text());
    print_line(format("{}],\"totals\":{}}}", totals.jobs() == 0 ? "{\"jobs\":[" : "", totals.json().text()));
}

void list_totals(const JobQuery& query, const std::string& key, bool as_json) {
    constexpr std::uint64_t longest_bar = 30;
    if (!has_item("cause,user,node", key))
        throw CommandError(Exit::usage, "--by is cause, user or node, not " + in_quotes(key));
    Totals totals;
    std::map<std::string, Totals> by_key;
    for_each_job(query, [&](const Job& job) {
        const Run* run = job.hit_run();
        if (run == nullptr) return;
        totals.add(*run);
        by_key[std::string(key == "cause" ? cause_of(*run) : key == "node" ? run->node() : job.user)].add(*run);
    });
    std::vector<std::pair<std::string, Totals>> groups(by_key.begin(), by_key.end());
    std::stable_sort(groups.begin(), groups.end(),
                     [](const auto& a, const auto& b) { return a.second.jobs() > b.second.jobs(); });

    if (as_json) {
        std::vector<JsonObject> objects;
        objects.reserve(groups.size());
        for (const auto& [name, group] : groups) {
            objects.push_back(
                group.json(JsonObject().add(key, name == unrecorded ? std::nullopt : std::optional(name))));
        }
        return print_line(JsonObject().add("groups", objects).add("totals", totals.json()).text());
    }
    const auto row = [](const auto&... cells) { return format("{:<16} {:>7} {:>7} {:>7} {:>7}", cells...); };
    if (!groups.empty())
        print_line(row(key == "cause"  ? "CAUSE"
                       : key == "node" ? "NODE"
                                       : "USER",
                       "JOBS", "REQUEST", "SITE", "UNKNOWN"));
    for (const auto& [name, group] : groups) {
        const std::string bar(std::max<std::uint64_t>(1, longest_bar * group.jobs() / groups.front().second.jobs()),
                              '#');
        print_line(format("{}  {}",
                          row(printable(name), group.jobs(), group.by_fault[0], group.by_fault[1], group.by_fault[2]),
                          bar));
    }
    print_line(totals.text());
}

void list_indices(const JobQuery& query, bool as_json) {
    if (!query.id) throw CommandError(Exit::usage, "--indices needs an array's JOBID");
    std::set<std::uint32_t> indices;
    for_each_job(query, [&](const Job& job) {
        if (!contains(job.id, "_")) throw CommandError(Exit::usage, format("job {} is not an array", *query.id));
        if (const auto index = job.array_index(); index && job.last.had_kill()) indices.insert(*index);
    });
    if (as_json) return print_line(JsonObject().add("indices", std::vector(indices.begin(), indices.end())).text());
    std::string line;
    for (const std::uint32_t index : indices) line += format("{}{}", line.empty() ? "" : ",", index);
    if (!line.empty()) print_line(line);
}

Exit list(const Arguments& arguments) {
    JobQuery query;
    query.since = arguments.value("since");
    query.all_users = arguments.has("all-users");
    if (!arguments.operands.empty()) query.id = checked_job_id(arguments.operands[0]);
    if (query.id) query.detail = Detail::usage; // Its times tell a job from an older one that had the same id.
    if (!query.id && !query.since) query.since = "now-7days";
    const auto key = arguments.value("by");
    if (key && arguments.has("indices")) throw CommandError(Exit::usage, "--by and --indices do not go together");
    if (arguments.has("indices")) {
        list_indices(query, arguments.has("json"));
    } else if (key) {
        list_totals(query, lower_case(*key), arguments.has("json"));
    } else {
        list_jobs(query, arguments.has("json"));
    }
    return Exit::ok;
}

} // namespace

Command list_command() {
    return {{"all-users", "indices"}, {"since", "by"}, 0, 1, list_help, list};
}

} // namespace oomwhy
