// `oomwhy list`
#include "base/format.h"
#include "command.h"
#include "commands/explain/job_output.h"
#include "commands/job_json.h"
#include "slurm/filters.h"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace oomwhy {
namespace {

constexpr const char* list_help = "Usage: oomwhy list [JOBID] [--by cause|user|node|account|partition] [--indices] "
                                  "[--read-output] [--name NAME] " OOMWHY_FILTERS_USAGE R"help( [--json]

Lists the jobs that have a record or a step in the state OUT_OF_MEMORY, whatever their own state, and totals them
as the request's fault, the site's, or unknown. A job that was requeued is listed with its last run that was hit.

  --by KEY               a table of totals instead of the jobs
  --indices              only the indices of the array JOBID's tasks that had a kill in their last run
  --read-output          also the other jobs that failed, if their output shows a memory failure and you may read it
)help" OOMWHY_FILTERS_HELP R"help(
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

// A job that is listed.
struct ListedJob {
    const Job& job;
    const Run& run;
    std::string_view code; // The record's cause, or what the output shows.
};

// Returns how many failed jobs have an output that could not be read.
std::uint64_t for_each_listed_job(const JobQuery& query, const std::function<void(const ListedJob&)>& visit) {
    OutputReader reader;
    std::uint64_t unread = 0;
    for_each_job(query, [&](const Job& job) {
        const Run* hit = job.hit_run();
        if (hit != nullptr && hit->record) return visit({job, *hit, name_of(hit->record->cause().value())});
        const Run& run = hit != nullptr ? *hit : job.last;
        std::string code;
        // Programs catch these errors and go on, so the output of a job that completed proves nothing.
        const bool has_failed = run.has_ended() && !has_item("COMPLETED,REQUEUED", run.state);
        if (query.detail == Detail::submission && (hit != nullptr || has_failed)) {
            bool is_unread = false;
            for (const JobOutput& output : reader.read(job, job)) {
                if (output.log && code.empty() && output.log->main_code()) code = codes.of(*output.log->main_code());
                is_unread = is_unread || !output.log;
            }
            if (is_unread && code.empty() && hit == nullptr) ++unread;
        }
        if (hit != nullptr || !code.empty()) visit({job, run, code.empty() ? std::string_view(unrecorded) : code});
    });
    return unread;
}

// Root is used to sacct, which shows it everybody's jobs unasked.
void print_totals(const Totals& totals, const JobQuery& query, std::uint64_t unread) {
    const bool is_own = !query.id && !query.all_users && !query.users;
    if (totals.jobs() == 0 || (is_own && ::getuid() == 0)) {
        print_line(format("looked at {}{}", scope_phrase(query), is_own ? "; --all-users is for everybody's" : ""));
    }
    if (unread > 0) {
        print_line(format("the output of {} failed {} could not be read", unread, unread == 1 ? "job" : "jobs"));
    }
    print_line(totals.text());
}

// Padded here, since fmt's padding takes a third of the time of a long list.
std::string job_row(const std::array<std::string_view, 10>& cells) {
    constexpr std::array<std::size_t, 9> widths = {13, 10, 13, 12, 7, 10, 10, 6, 18};
    std::string row;
    row.reserve(160);
    for (std::size_t column = 0; column < widths.size(); ++column) {
        row.append(cells[column]).append(widths[column] - std::min(cells[column].size(), widths[column]) + 1, ' ');
    }
    row.append(cells.back());
    return row;
}

// The day on which it ended, or else started.
std::string date_of(const Run& run) {
    const auto time = run.end ? run.end : run.start;
    std::tm local{};
    std::array<char, 16> text{};
    if (!time || ::localtime_r(&*time, &local) == nullptr) return unrecorded;
    return {text.data(), std::strftime(text.data(), text.size(), "%F", &local)};
}

std::string listed_text(const ListedJob& listed) {
    const auto& [job, run, code] = listed;
    const auto had = run.memory_per_node();
    const auto advised = run.advised_request();
    return job_row({printable(job.id), printable(job.user), printable(job.last.state), code,
                    fault_names.of(fault_of(run)), printable(run.node()), date_of(run),
                    had ? slurm_size(*had) : unrecorded,
                    advised ? "--" + advised->name + '=' + slurm_size(advised->size) : unrecorded,
                    printable(job.work_name(), 80)});
}

std::string listed_json(const ListedJob& listed) {
    const auto& [job, run, code] = listed;
    const auto advised = run.advised_request();
    JsonObject json = to_json(job, run);
    json.add("code", code == unrecorded ? std::nullopt : std::optional(code));
    json.add("account", job.account).add("partition", job.partition).add("start", run.start).add("end", run.end);
    json.add("asked_bytes", run.memory_per_node());
    return json
        .add("try", advised ? std::optional("--" + advised->name + '=' + slurm_size(advised->size)) : std::nullopt)
        .text();
}

void list_jobs(const JobQuery& query, bool as_json) {
    Totals totals;
    const std::uint64_t unread = for_each_listed_job(query, [&](const ListedJob& listed) {
        const bool is_first = totals.jobs() == 0;
        totals.add(listed.run);
        if (as_json) return print_line((is_first ? "{\"jobs\":[" : ",") + listed_json(listed));
        if (is_first) {
            print_line(job_row({"JOBID", "USER", "STATE", "CAUSE", "FAULT", "NODE", "DATE", "ASKED", "TRY", "NAME"}));
        }
        print_line(listed_text(listed));
    });
    if (!as_json) return print_totals(totals, query, unread);
    print_line(format("{}],\"totals\":{},\"scope\":{},\"unread_outputs\":{}}}", totals.jobs() == 0 ? "{\"jobs\":[" : "",
                      totals.json().text(), json_string(scope_phrase(query)), unread));
}

std::string_view group_of(const ListedJob& listed, const std::string& key) {
    if (key == "cause") return listed.code;
    if (key == "node") return listed.run.node();
    const std::string& name = key == "user"      ? listed.job.user
                              : key == "account" ? listed.job.account
                                                 : listed.job.partition;
    return name.empty() ? std::string_view(unrecorded) : name;
}

void list_totals(const JobQuery& query, const std::string& key, bool as_json) {
    constexpr std::uint64_t longest_bar = 30;
    if (!has_item("cause,user,node,account,partition", key)) {
        throw CommandError(Exit::usage, "--by is cause, user, node, account or partition, not " + in_quotes(key));
    }
    Totals totals;
    std::map<std::string, Totals> by_key;
    const std::uint64_t unread = for_each_listed_job(query, [&](const ListedJob& listed) {
        totals.add(listed.run);
        by_key[std::string(group_of(listed, key))].add(listed.run);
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
        JsonObject json;
        json.add("groups", objects).add("totals", totals.json());
        return print_line(json.add("scope", scope_phrase(query)).add("unread_outputs", unread).text());
    }
    const auto row = [](const auto&... cells) { return format("{:<16} {:>7} {:>7} {:>7} {:>7}", cells...); };
    if (!groups.empty()) print_line(row(upper_case(key), "JOBS", "REQUEST", "SITE", "UNKNOWN"));
    for (const auto& [name, group] : groups) {
        const std::string bar(std::max<std::uint64_t>(1, longest_bar * group.jobs() / groups.front().second.jobs()),
                              '#');
        print_line(format("{}  {}",
                          row(printable(name), group.jobs(), group.by_fault[0], group.by_fault[1], group.by_fault[2]),
                          bar));
    }
    print_totals(totals, query, unread);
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
    JobQuery query = filtered_query(arguments);
    const auto key = arguments.has("by") ? std::optional(lower_case(arguments.options.at("by"))) : std::nullopt;
    // For a JOBID, the times tell a job from an older one that had the same id.
    if (query.id || !key || has_item("account,partition", *key)) query.detail = Detail::usage;
    if (arguments.has("read-output")) query.detail = Detail::submission;
    if (arguments.has("indices") && (key || arguments.has("read-output"))) {
        throw CommandError(Exit::usage, format("--{} and --indices do not go together", key ? "by" : "read-output"));
    }
    if (arguments.has("indices")) {
        list_indices(query, arguments.has("json"));
    } else if (key) {
        list_totals(query, *key, arguments.has("json"));
    } else {
        list_jobs(query, arguments.has("json"));
    }
    return Exit::ok;
}

} // namespace

Command list_command() {
    return with_filters({{"indices", "read-output"}, {"by"}, 0, 1, list_help, list});
}

} // namespace oomwhy
