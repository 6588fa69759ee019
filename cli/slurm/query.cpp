#include "slurm/query.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "command.h"
#include "model/record.h"
#include "slurm/rows.h"
#include "slurm/subprocess.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace oomwhy {
namespace {

using Row = RowSplitter::Row;

// Both commands' rows begin with these.
enum Column { id, raw_id, user, state, nodes, name, comment, shared_columns };

namespace sacct {
enum Column {
    requested_memory = shared_columns,
    exit_code,
    max_rss,
    alloc_tres, // From Detail::usage on.
    tasks,
    node_count,
    submit,
    start,
    end,
    partition,
    account,
    time_limit,
    requested_tres,
    directory, // From Detail::submission on.
    line,      // From 21.08.
    output,    // From 24.05.
    error,
    columns
};
constexpr std::array<std::string_view, columns> names = {
    "JobID",     "JobIDRaw", "User",         "State",   "NodeList", "JobName",    "Comment", "ReqMem",
    "ExitCode",  "MaxRSS",   "AllocTRES",    "NTasks",  "NNodes",   "Submit",     "Start",   "End",
    "Partition", "Account",  "TimelimitRaw", "ReqTRES", "WorkDir",  "SubmitLine", "StdOut",  "StdErr"};
} // namespace sacct

namespace squeue {
enum Column {
    restarts = shared_columns,
    reason,
    is_batch,
    batch_node,
    directory,
    script,
    exit_code,
    output,
    error,
    columns
};
constexpr std::array<std::string_view, columns> names = {
    "JobArrayID", "JobID",     "UserName",  "State",   "NodeList", "Name",      "Comment", "RestartCnt",
    "Reason",     "BatchFlag", "BatchHost", "WorkDir", "Command",  "exit_code", "STDOUT",  "STDERR"};
} // namespace squeue

// A job as the controller has it.
struct LiveJob {
    Job job;
    std::string comment;
    std::uint32_t restarts = 0;
};

std::string_view text_of(std::string_view cell) {
    return cell == "(null)" || cell == "N/A" || cell == "n/a" ? std::string_view() : cell;
}

// A run that ended like this may be followed by another.
bool may_run_again(std::string_view run_state) {
    return run_state == "REQUEUED" || run_state == "NODE_FAIL" || run_state == "PREEMPTED" || run_state == "RESIZING";
}

std::optional<Record> record_in(std::string_view text, Job& job) {
    Run& run = job.last;
    const bool succeeded =
        run.oom_steps.empty() && (run.state == "COMPLETED" || run.state == "RUNNING" || run.state == "PENDING");
    const auto found = find_record(text, job.raw_id, succeeded);
    if (!found || !found->cause) return std::nullopt;
    run.keys = {found->keys.begin(), found->keys.end()};
    return decode_record(*found);
}

void read_peak(Job& job, std::string_view text) {
    const auto record = read_record(text, job.raw_id, true);
    const NodePeak* peak = record ? record->peak() : nullptr;
    job.last.peak = peak != nullptr ? std::optional(peak->peak) : std::nullopt;
    job.last.peak_node_memory = peak != nullptr ? peak->allocated : std::nullopt;
}

// Reuses the strings of `job`, for the sake of long lists.
void read_shared_columns(Job& job, const Row& row) {
    std::string_view state_and_by_whom = row[state]; // "CANCELLED by 1000"
    job.id = row[id];
    job.raw_id = parse_integer<std::uint32_t>(row[raw_id]).value_or(0);
    job.user = row[user];
    job.name = row[name];
    job.rule = snakemake_rule(row[comment]);
    job.last.state = take_word(state_and_by_whom);
    job.last.nodes = row[nodes];
}

void read_accounted_job(Job& job, const Row& row) {
    read_shared_columns(job, row);
    job.earlier.clear();
    Run& run = job.last;
    run.requested_memory = row[sacct::requested_memory];
    run.exit_code = row[sacct::exit_code];
    run.oom_steps.clear();
    run.max_rss.reset();
    run.reason.clear();
    if (row.size() <= sacct::partition) return;
    run.alloc_tres = row[sacct::alloc_tres];
    run.submit = parse_integer<std::time_t>(row[sacct::submit]);
    run.start = parse_integer<std::time_t>(row[sacct::start]);
    run.end = parse_integer<std::time_t>(row[sacct::end]);
    run.steps.clear();
    job.partition = row[sacct::partition];
    job.account = row[sacct::account];
    run.requested_tres = row[sacct::requested_tres];
    const auto minutes = parse_integer<std::uint32_t>(row[sacct::time_limit]); // Or "UNLIMITED", "Partition_Limit".
    run.time_limit = minutes ? std::optional<std::chrono::seconds>(std::chrono::minutes(*minutes)) : std::nullopt;
    job.submission = {};
    if (row.size() > sacct::directory) job.submission.directory = row[sacct::directory];
    if (row.size() > sacct::line) job.submission.line = row[sacct::line];
    // An empty StdOut is the default, but also what a job from before an upgrade has.
    if (row.size() > sacct::error && !(row[sacct::output].empty() && row[sacct::error].empty())) {
        job.submission.output = row[sacct::output];
        job.submission.error = row[sacct::error];
    }
}

void read_accounted_step(Job& job, const Row& row) {
    const std::string_view step = row[id].substr(row[id].find('.') + 1);
    const auto bytes = parse_integer(row[sacct::max_rss]); // With no suffix, it is not in MiB.
    const auto max_rss = bytes ? Bytes(*bytes) : parse_slurm_size(row[sacct::max_rss]);
    if (row[state] == "OUT_OF_MEMORY") job.last.oom_steps.emplace_back(step);
    job.last.max_rss = std::max(job.last.max_rss, max_rss);
    if (row.size() <= sacct::partition) return;
    job.last.steps.push_back({std::string(step), std::string(row[nodes]), parse_integer(row[sacct::tasks]).value_or(1),
                              parse_integer(row[sacct::node_count]).value_or(1), max_rss,
                              parse_integer<std::time_t>(row[sacct::start]),
                              parse_integer<std::time_t>(row[sacct::end])});
    if (step != "batch") return;
    job.submission.is_batch = true;
    job.submission.batch_node = row[nodes];
}

LiveJob read_live_job(const Row& row) {
    LiveJob live = {{}, std::string(row[comment]), parse_integer<std::uint32_t>(row[squeue::restarts]).value_or(0)};
    read_shared_columns(live.job, row);
    if (live.job.last.state == "PENDING" && row[squeue::reason] != "None") live.job.last.reason = row[squeue::reason];
    if (row.size() <= squeue::error) return live;
    // "134:0", or in older releases a status as from wait().
    const auto status = parse_integer<int>(row[squeue::exit_code]);
    live.job.last.exit_code =
        status ? format("{}:{}", WEXITSTATUS(*status), WTERMSIG(*status)) : std::string(row[squeue::exit_code]);
    live.job.last.has_exact_exit_code = true;
    Submission& submission = live.job.submission;
    submission.is_batch = row[squeue::is_batch] != "0";
    submission.batch_node = text_of(row[squeue::batch_node]);
    submission.directory = text_of(row[squeue::directory]);
    submission.script = text_of(row[squeue::script]);
    // For the default, squeue before 24.05 makes up a name that is wrong for an array's task.
    const std::string made_up = format("{}/slurm-{}.out", submission.directory, live.job.raw_id);
    submission.output = row[squeue::output] == made_up ? "" : text_of(row[squeue::output]);
    submission.error = row[squeue::error] == made_up ? "" : text_of(row[squeue::error]);
    return live;
}

Outcome read_rows(const std::vector<std::string>& command, RowSplitter& rows) {
    Outcome outcome = run_program(command, [&rows](std::string_view piece) { rows.add(piece); });
    if (outcome.succeeded && !rows.ended_cleanly()) return {false, "its output is not in the form that was asked for"};
    return outcome;
}

// squeue reads "7+1" as 7, and sacct does not know it by that name until it starts. So both are asked for 7.
std::string whole_job(const std::string& job_id) {
    return job_id.substr(0, job_id.find('+'));
}

// sacct and squeue spell these alike.
void add_filters(std::vector<std::string>& command, const JobQuery& query) {
    if (query.id) command.push_back("--jobs=" + whole_job(*query.id));
    if (query.users) command.push_back("--user=" + *query.users);
    if (query.accounts) command.push_back("--account=" + *query.accounts);
    if (query.partitions) command.push_back("--partition=" + *query.partitions);
}

std::map<std::uint32_t, LiveJob> live_jobs(const JobQuery& query) {
    std::map<std::uint32_t, LiveJob> jobs;
    const std::size_t columns = query.detail == Detail::submission ? squeue::columns : squeue::is_batch;
    RowSplitter rows(columns, [&](const Row& row) {
        if (!query.id && query.detail != Detail::submission && !contains(row[comment], "[oomwhy ")) return;
        LiveJob live = read_live_job(row);
        const std::uint32_t number = live.job.raw_id;
        jobs[number] = std::move(live);
    });
    std::vector<std::string> layout;
    layout.reserve(columns);
    for (std::size_t column = 0; column < columns; ++column) {
        layout.push_back(format("{}:0{}", squeue::names[column], rows.delimiter())); // A width of 0 cuts nothing.
    }
    std::vector<std::string> command = {"squeue", "--noheader", "--all", "--states=all",
                                        "--Format=" + join(layout, ",")};
    add_filters(command, query);
    if (!query.id && !query.all_users && !query.users) command.push_back(format("--user={}", ::getuid()));
    const Outcome outcome = read_rows(command, rows);
    try {
        if (!contains(outcome.errors, "Invalid job id")) require_success("squeue", outcome);
    } catch (const CommandError& error) {
        warn(format("the records of running jobs are missing, because {}", error.what()));
    }
    return jobs;
}

std::size_t sacct_columns(Detail detail) {
    if (detail != Detail::submission) return detail == Detail::usage ? sacct::directory : sacct::alloc_tres;
    static const std::string known = output_of({"sacct", "--helpformat"});
    return contains(known, "StdOut") ? sacct::columns : contains(known, "SubmitLine") ? sacct::output : sacct::line;
}

void require_accepted_times(const JobQuery& query, const Outcome& outcome) {
    const std::string since = in_quotes(query.since.value_or(""));
    const std::string until = in_quotes(query.until.value_or("now"));
    std::string complaint;
    if (contains(outcome.errors, "Invalid time spec")) { // "Invalid time specification (pos=0): garbage"
        const bool is_until = query.until && contains(outcome.errors, ": " + *query.until + '\n');
        complaint = format("sacct does not take {} as a time: give {} one such as now-7days or 2026-01-31",
                           is_until ? until : since, is_until ? "--until" : "--since");
    } else if (contains(outcome.errors, "is after end time")) {
        complaint = format("sacct finds that {} is after {}: give an earlier --since", since, until);
    } else if (contains(outcome.errors, "Too wide of a date range")) {
        complaint =
            format("the site's MaxQueryTimeRange is shorter than from {} to {}: give a later --since", since, until);
    }
    if (!complaint.empty()) throw CommandError(Exit::slurm_failed, complaint);
}

// Streams one Job for each row of a run, with its steps and its own record.
void for_each_accounted_run(const JobQuery& query, const std::optional<std::string>& cluster,
                            const std::function<void(Job&)>& visit) {
    Job job;
    std::optional<std::string> job_comment;
    const auto finish_run = [&] {
        if (!job_comment) return;
        job.last.record = record_in(*job_comment, job);
        read_peak(job, job.last.record ? std::string_view() : *job_comment);
        visit(job);
    };
    const std::size_t columns = sacct_columns(query.detail);
    RowSplitter rows(columns, [&](const Row& row) {
        if (contains(row[id], ".")) return read_accounted_step(job, row); // A job's steps follow it.
        finish_run();
        read_accounted_job(job, row);
        job_comment = row[comment];
    });
    const std::vector<std::string> layout(sacct::names.begin(), sacct::names.begin() + columns);
    std::vector<std::string> command = {"sacct",
                                        "--noheader",
                                        "--parsable",
                                        "--duplicates",
                                        "--delimiter=" + rows.delimiter(),
                                        "--format=" + join(layout, ",")};
    if (!query.users) command.push_back(query.id || query.all_users ? "--allusers" : format("--user={}", ::getuid()));
    add_filters(command, query);
    // sacct splits a name at commas and drops its quotes.
    if (query.name && query.name->find_first_of(",'\"\\") == std::string::npos)
        command.push_back("--name=" + *query.name);
    if (query.since) command.push_back("--starttime=" + *query.since);
    if (query.since || query.until) command.push_back("--endtime=" + query.until.value_or("now"));
    if (cluster) command.push_back("--clusters=" + *cluster);
    const Outcome outcome = read_rows(command, rows);
    require_accepted_times(query, outcome);
    require_success("sacct", outcome);
    finish_run();
}

// Ids come round again. A requeue sets the time of submission anew, at the earlier run's end or minutes after it.
bool is_next_run(const Job& before, const Job& job) {
    constexpr std::time_t day = 86400;
    const bool follows = !before.last.end || !job.last.submit || *job.last.submit < *before.last.end + day;
    return before.user == job.user && follows;
}

// What slurmdbd makes up when it hears of a step before its job, and keeps for some seconds, even past its end.
bool is_stand_in(const Job& job, const Job& live) {
    return job.user == "root" && job.name == "allocation" && (live.user != job.user || live.name != job.name);
}

// The tasks of an older array with the same id have other raw ids, so no later row has replaced them.
void drop_older_namesakes(std::map<std::uint32_t, Job>& jobs) {
    constexpr std::time_t week = 604800;
    const auto submitted = [](const Job& job) { return (job.earlier.empty() ? job.last : job.earlier[0]).submit; };
    std::time_t newest = 0;
    for (const auto& [number, job] : jobs) newest = std::max(newest, submitted(job).value_or(0));
    for (auto entry = jobs.begin(); entry != jobs.end();) {
        entry = submitted(entry->second).value_or(newest) < newest - week ? jobs.erase(entry) : std::next(entry);
    }
}

void add_earlier_runs(Job& job, Job before) {
    job.earlier = std::move(before.earlier);
    Run& run = before.last;
    if (run.state == "RESIZING") { // The same run goes on in a new row.
        job.last.oom_steps.insert(job.last.oom_steps.begin(), run.oom_steps.begin(), run.oom_steps.end());
        job.last.steps.insert(job.last.steps.begin(), run.steps.begin(), run.steps.end());
        job.last.max_rss = std::max(job.last.max_rss, run.max_rss);
        job.submission.is_batch = job.submission.is_batch || before.submission.is_batch;
    } else {
        job.earlier.push_back(std::move(run));
    }
    return_record_to_its_run(job);
}

// Accounting can lag behind the controller, and has no comment until the run ends.
void add_live_facts(Job& job, LiveJob live, Detail detail) {
    const Run& now = live.job.last;
    const bool misses_requeue = !now.has_ended() && live.restarts > job.earlier.size() &&
                                (job.last.has_ended() || (job.last.state == "RUNNING" && now.state == "PENDING"));
    if (misses_requeue) {
        if (!job.last.has_ended()) job.last.state = "REQUEUED";
        job.earlier.push_back(std::exchange(job.last, now));
    } else if (job.last.state == "PENDING" || job.last.state == "RUNNING") {
        job.last.state = now.state;
        job.last.nodes = now.nodes;
        job.last.reason = now.reason;
    }
    if (contains(live.job.id, "+")) job.id = live.job.id;
    if (job.rule.empty()) job.rule = live.job.rule;
    if (auto record = record_in(live.comment, job)) job.last.record = std::move(record);
    if (!job.last.peak && now.has_ended()) read_peak(job, live.comment);
    return_record_to_its_run(job);
    if (detail != Detail::submission) return;
    if (now.has_ended() && now.state == job.last.state && !now.exit_code.empty()) {
        job.last.exit_code = now.exit_code;
        job.last.has_exact_exit_code = true;
    }
    Submission& submission = live.job.submission;
    submission.line = std::move(job.submission.line);
    if (submission.batch_node.empty()) submission.batch_node = std::move(job.submission.batch_node);
    job.submission = std::move(submission);
}

bool is_asked_for(const Job& job, const JobQuery& query) {
    return (!query.id || !contains(*query.id, "+") || job.id == *query.id) && (!query.name || job.name == *query.name);
}

} // namespace

std::optional<std::string> chosen_cluster() {
    const char* chosen = std::getenv("SLURM_CLUSTERS");
    if (chosen == nullptr) return std::nullopt;
    const std::string names = chosen;
    if (!names.empty() && !contains(names, ",") && names != "all" && names != "-1") return names;
    if (!names.empty())
        warn("SLURM_CLUSTERS names several clusters, whose job ids can repeat: asking only the local one");
    ::unsetenv("SLURM_CLUSTERS");
    return std::nullopt;
}

std::string checked_job_id(std::string_view typed) {
    const std::string_view job = typed.substr(0, typed.find('.'));
    const std::size_t mark = job.find_first_of("_+");
    const auto number = parse_integer<std::uint32_t>(job.substr(0, mark));
    const auto part = mark == std::string_view::npos ? 0U : parse_integer<std::uint32_t>(job.substr(mark + 1));
    if (number.value_or(0) == 0 || !part) {
        throw CommandError(Exit::usage, in_quotes(typed) + " is neither a command nor a job's id, such as 4242 or 5_3");
    }
    return mark == std::string_view::npos ? format("{}", *number) : format("{}{}{}", *number, job[mark], *part);
}

void for_each_job(const JobQuery& query, const std::function<void(Job&)>& visit) {
    const auto cluster = chosen_cluster();
    std::map<std::uint32_t, LiveJob> live = live_jobs(query);
    bool has_found = false;
    const auto finish_job = [&](Job& job) {
        if (const auto found = live.find(job.raw_id); found != live.end() && found->second.job.user == job.user) {
            add_live_facts(job, std::move(found->second), query.detail);
            live.erase(found);
        }
        if (!is_asked_for(job, query)) return;
        has_found = true;
        visit(job);
    };

    // sacct sorts runs by their submission, so a job's next run can be far below. A long list cannot keep them all.
    const bool keeps_all = query.id || query.name;
    std::map<std::uint32_t, Job> kept;
    for_each_accounted_run(query, cluster, [&](Job& job) {
        const auto now = live.find(job.raw_id);
        if (now != live.end() && is_stand_in(job, now->second.job)) return;
        if (auto before = kept.extract(job.raw_id)) {
            if (is_next_run(before.mapped(), job)) {
                add_earlier_runs(job, std::move(before.mapped()));
            } else if (!query.id) {
                visit(before.mapped());
            }
        }
        const bool has_later_run = now != live.end() && now->second.restarts > job.earlier.size();
        if (keeps_all || has_later_run || (may_run_again(job.last.state) && job.hit_run() != nullptr)) {
            kept.emplace(job.raw_id, job);
        } else {
            finish_job(job);
        }
    });
    if (query.id) drop_older_namesakes(kept);
    for (auto& [number, job] : kept) finish_job(job);

    for (auto& [number, unaccounted] : std::exchange(live, {})) {
        Job& job = unaccounted.job;
        job.last.record = record_in(unaccounted.comment, job);
        if (!query.until && (!query.since || job.last.state == "RUNNING")) finish_job(job);
    }
    const bool is_filtered =
        query.since || query.until || query.name || query.users || query.accounts || query.partitions;
    if (query.id && !is_filtered && !has_found) {
        throw CommandError(Exit::no_such_job, format("Slurm knows no job {}{}, or does not show it to you", *query.id,
                                                     cluster ? " on the cluster " + in_quotes(*cluster) : ""));
    }
}

} // namespace oomwhy
