// `oomwhy list`
#include "base/format.h"
#include "commands/command.h"
#include "csv/row.h"
#include "summaries/json.h"
#include "terminal/table.h"
#include "text/phrases.h"

#include <unistd.h>

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* list_help = "Usage: oomwhy list [JOBID] [--by cause|user|node|account|partition] [--indices] "
                                  "[--read-output] [--name NAME] " OOMWHY_FILTERS_USAGE R"help( [--json | --csv]

Lists the jobs that ran out of memory, whatever their state. FAULT says whether the job asked for too little, or the
site failed it. A job that ran more than once is listed with its last run that was short of memory.

  --by KEY               a table of totals instead of the jobs
  --indices              only the indices of the array JOBID's tasks that had a kill in their last run
  --read-output          also the other jobs that failed, if their output shows a memory failure and you may read it
  --csv                  for a spreadsheet
)help" OOMWHY_FILTERS_HELP R"help(
Examples:
  oomwhy list --since 2026-01-01 --all-users --by node
  oomwhy list 4242 --indices | xargs -r -I{} sbatch --array={} --mem=16G job.sh

Exit status: 0 success, with or without jobs; 2 bad usage; 3 no such job; 4 sacct failed.)help";

struct Totals {
    std::array<std::uint64_t, 3> by_fault{};
    std::uint64_t unread_outputs = 0;

    void add(const Run& run) { ++by_fault[static_cast<std::size_t>(fault_of(run))]; }
    std::uint64_t jobs() const { return by_fault[0] + by_fault[1] + by_fault[2]; }
    JsonObject json(JsonObject object = {}) const {
        object.add("jobs", jobs());
        for (std::size_t fault = 0; fault < by_fault.size(); ++fault)
            object.add(fault_names.all[fault], by_fault[fault]);
        return object;
    }
};

Totals for_each_listed_job(const JobQuery& query,
                           const std::function<void(const Job&, const Run&, std::optional<Code>)>& visit) {
    Totals totals;
    const auto take = [&](const Job& job) {
        const Run& run = job.last().code || job.hit_run() == nullptr ? job.last() : *job.hit_run();
        const auto has_kill = [](const JobOutput& output) { return output.of_last_run.has_kill(); };
        const auto is_unread = [](const JobOutput& output) { return !output.log; };
        if (!run.code) {
            if (std::any_of(job.outputs.begin(), job.outputs.end(), is_unread)) ++totals.unread_outputs;
            return;
        }
        // Slurm's state alone names no cause.
        const bool is_named = run.record || run.code != Code::undetermined ||
                              std::any_of(job.outputs.begin(), job.outputs.end(), has_kill);
        visit(job, run, is_named ? run.code : std::nullopt);
        totals.add(run);
    };
    query.detail == Detail::submission ? for_each_job_with_output(query, take) : for_each_job(query, take);
    return totals;
}

void print_totals(const Totals& totals, const JobQuery& query) {
    const auto [request, site, unknown] = totals.by_fault;
    std::vector<std::string> parts;
    if (request > 0) parts.push_back(format("{} asked for too little", request));
    if (site > 0) parts.push_back(format("{} through the site's fault", site));
    if (unknown > 0) parts.push_back(format("{} for another or an unknown reason", unknown));
    Message message = {totals.jobs() == 0
                           ? "0 jobs were short of memory; looked at " + scope_phrase(query)
                           : format("{} short of memory: {}",
                                    count_phrase(totals.jobs(), "job") + (totals.jobs() == 1 ? " was" : " were"),
                                    join(parts, ", "))};
    if (totals.unread_outputs > 0)
        message.add("output", format("not readable for {}", count_phrase(totals.unread_outputs, "failed job")));
    // Root is used to sacct, which shows it everybody's jobs unasked.
    if (query.is_of_own_jobs() && ::getuid() == 0)
        message.add("note", "these are root's own jobs; --all-users is for everybody's");
    print_line(message_text(message, stdout_style()));
}

JsonObject& add_totals(JsonObject& json, const Totals& totals, const JobQuery& query) {
    return json.add("totals", totals.json())
        .add("scope", scope_phrase(query))
        .add("unread_outputs", totals.unread_outputs);
}

void list_jobs(const JobQuery& query) {
    Table table({"JOBID", "USER", "STATE", "CAUSE", "FAULT", "NODE", "DATE", "ASKED", "ADVISED", "NAME"});
    const Totals totals = for_each_listed_job(query, [&](const Job& job, const Run& run, std::optional<Code> code) {
        table.add({job.id.text(), printable(job.user), std::string(run_state_names.of(job.last().state)),
                   std::string(codes.of(code).value_or("-")), std::string(fault_names.of(fault_of(run))),
                   printable(run.node()), mapped(run.end ? run.end : run.start, date_text).value_or("-"),
                   mapped(run.memory_per_node(), slurm_size).value_or("-"),
                   mapped(run.advised, request_phrase).value_or("-"), printable(job.work_name(), 80)});
    });
    table.print();
    print_totals(totals, query);
}

void list_jobs_as_json(const JobQuery& query) {
    JsonList jobs("jobs");
    JsonObject rest;
    add_totals(
        rest,
        for_each_listed_job(query, [&](const Job& job, const Run& run,
                                       std::optional<Code> code) { print_line(jobs.item(job_json(job, run, code))); }),
        query);
    print_line(jobs.end(rest));
}

void list_jobs_as_csv(const JobQuery& query) {
    const auto local_time = [](std::time_t time) { return date_text(time) + ' ' + clock_text(time); };
    // They wait for sacct's answer, so that its failure leaves no file that reads as an empty list.
    std::string headings = "id,user,account,partition,name,state,cause,fault,node,start,end,asked_bytes,advised_option,"
                           "advised_bytes";
    for_each_listed_job(query, [&](const Job& job, const Run& run, std::optional<Code> code) {
        if (!headings.empty()) print_line(std::exchange(headings, ""));
        CsvRow row;
        row.add(job.id.text()).add(job.user).add(job.account).add(job.partition).add(job.work_name());
        row.add(run_state_names.of(job.last().state)).add(codes.of(code)).add(fault_names.of(fault_of(run)));
        row.add(run.node()).add(mapped(run.start, local_time)).add(mapped(run.end, local_time));
        row.add(run.memory_per_node());
        run.advised ? row.add(request_options.of(run.advised->per)).add(run.advised->size) : row.add_empty(2);
        print_line(row.text());
    });
    if (!headings.empty()) print_line(headings);
}

void list_totals(const JobQuery& query, const std::string& key, const Arguments& arguments) {
    constexpr std::uint64_t longest_bar = 30;
    std::map<std::string, Totals> by_key;
    const Totals totals = for_each_listed_job(query, [&](const Job& job, const Run& run, std::optional<Code> code) {
        const std::string& name = key == "user" ? job.user : key == "account" ? job.account : job.partition;
        by_key[std::string(key == "cause" ? codes.of(code).value_or("") : key == "node" ? run.node() : name)].add(run);
    });
    std::vector<std::pair<std::string, Totals>> groups(by_key.begin(), by_key.end());
    std::stable_sort(groups.begin(), groups.end(),
                     [](const auto& a, const auto& b) { return a.second.jobs() > b.second.jobs(); });
    if (arguments.has("csv")) {
        print_line(key + ",jobs,request,site,unknown");
        for (const auto& [name, group] : groups) {
            const auto [request, site, unknown] = group.by_fault;
            print_line(CsvRow().add(name).add(group.jobs()).add(request).add(site).add(unknown).text());
        }
        return;
    }
    if (arguments.has("json")) {
        JsonObject json;
        json.add("groups", mapped(groups, [&](const auto& group) {
                     return group.second.json(JsonObject().add(key, or_null(group.first)));
                 }));
        return print_line(add_totals(json, totals, query).text());
    }
    Table table({upper_case(key), ">JOBS", ">REQUEST", ">SITE", ">UNKNOWN", "SHARE"});
    for (const auto& [name, group] : groups) {
        table.add({name.empty() ? "-" : printable(name), std::to_string(group.jobs()),
                   std::to_string(group.by_fault[0]), std::to_string(group.by_fault[1]),
                   std::to_string(group.by_fault[2]),
                   std::string(std::max<std::uint64_t>(1, longest_bar * group.jobs() / groups[0].second.jobs()), '#')});
    }
    table.print();
    print_totals(totals, query);
}

void list_indices(const JobQuery& query, bool as_json) {
    if (!query.id) throw CommandError(Exit::usage, "--indices needs an array's id");
    std::vector<std::uint32_t> indices;
    for_each_job(query, [&](const Job& job) {
        if (!job.id.is_of_array()) throw CommandError(Exit::usage, format("job {} is not an array", query.id->text()));
        if (job.id.task && job.last().had_kill()) indices.push_back(*job.id.task);
    });
    std::sort(indices.begin(), indices.end());
    if (as_json) return print_line(JsonObject().add("indices", indices).text());
    if (!indices.empty())
        print_line(join(mapped(indices, [](std::uint32_t index) { return std::to_string(index); }), ","));
}

Exit list(const Arguments& arguments) {
    arguments.refuse_together("json", "csv");
    arguments.refuse_together("csv", "indices");
    arguments.refuse_together("by", "indices");
    arguments.refuse_together("read-output", "indices");
    JobQuery query = arguments.query();
    const auto key = arguments.choice("by", "cause,user,node,account,partition");
    // For a job's id, the times tell it from an older job that had the same.
    if (query.id || !key || has_item("account,partition", *key)) query.detail = Detail::usage;
    if (arguments.has("read-output")) query.detail = Detail::submission;
    if (arguments.has("indices")) {
        list_indices(query, arguments.has("json"));
    } else if (key) {
        list_totals(query, *key, arguments);
    } else if (arguments.has("csv")) {
        list_jobs_as_csv(query);
    } else {
        arguments.has("json") ? list_jobs_as_json(query) : list_jobs(query);
    }
    return Exit::ok;
}

} // namespace

Command list_command() {
    return with_filters({{"indices", "read-output", "csv"}, {"by"}, 0, 1, list_help, list});
}

} // namespace oomwhy
