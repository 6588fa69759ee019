#include "slurm/job_rows.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "model/request.h"
#include "slurm/rows.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace oomwhy {
namespace {

// clang-format off
// Both commands' rows begin with these.
namespace both {
enum Column { id, raw_id, user, state, nodes, name, comment, count };
}

namespace sacct {
enum Column {
    requested_memory = both::count, exit_code, max_rss,
    alloc_tres, tasks, node_count, submit, start, end, partition, account, time_limit, requested_tres, // Detail::usage
    directory, line /* from 21.08 */, output /* from 24.05 */, error, count };
constexpr std::array<const char*, count> names = {
    "JobID", "JobIDRaw", "User", "State", "NodeList", "JobName", "Comment", "ReqMem", "ExitCode", "MaxRSS",
    "AllocTRES", "NTasks", "NNodes", "Submit", "Start", "End", "Partition", "Account", "TimelimitRaw", "ReqTRES",
    "WorkDir", "SubmitLine", "StdOut", "StdErr"};
} // namespace sacct

namespace squeue {
enum Column {
    restarts = both::count, reason, owner, end,
    is_batch, batch_node, directory, script, exit_code, output, error, count }; // Detail::submission
constexpr std::array<const char*, count> names = {
    "JobArrayID", "JobID", "UserName", "State", "NodeList", "Name", "Comment", "RestartCnt", "Reason", "UserID", "EndTime",
    "BatchFlag", "BatchHost", "WorkDir", "Command", "exit_code", "STDOUT", "STDERR"};
} // namespace squeue
// clang-format on

std::string_view text_of(std::string_view cell) {
    return has_item("(null),N/A,n/a,None,None assigned", cell) ? std::string_view() : cell;
}

RunState state_of(const Row& row) {
    const std::string_view state = row[both::state]; // "CANCELLED by 1000"
    return run_state_names.find(state.substr(0, state.find(' '))).value_or(RunState::unknown);
}

void read_shared_columns(JobRow& read, const Row& row) {
    JobIdentity& job = read.job;
    job.raw_id = parse_integer<std::uint32_t>(row[both::raw_id]).value_or(0);
    job.id = JobId::parse(row[both::id]).value_or(JobId{job.raw_id});
    job.user = row[both::user];
    job.name = row[both::name];
    read.run.state = state_of(row);
    read.run.nodes = text_of(row[both::nodes]);
    read.run.comment = row[both::comment];
}

void read_accounted_run(JobRow& read, const Row& row) {
    read_shared_columns(read, row);
    RunRow& run = read.run;
    run.requested_memory = row[sacct::requested_memory];
    run.exit_code = row[sacct::exit_code];
    if (row.size() <= sacct::alloc_tres) return;
    run.alloc_tres = row[sacct::alloc_tres];
    run.requested_tres = row[sacct::requested_tres];
    run.submit = parse_integer<std::time_t>(row[sacct::submit]);
    run.start = parse_integer<std::time_t>(row[sacct::start]);
    run.end = parse_integer<std::time_t>(row[sacct::end]);
    if (const auto minutes = parse_integer<std::uint32_t>(row[sacct::time_limit])) // Or "UNLIMITED", "Partition_Limit".
        run.time_limit = std::chrono::minutes(*minutes);
    read.job.partition = row[sacct::partition];
    read.job.account = row[sacct::account];
    Submission& submission = read.job.submission;
    if (row.size() > sacct::directory) submission.directory = row[sacct::directory];
    if (row.size() > sacct::line) submission.line = row[sacct::line];
    // An empty StdOut is the default, but also what a job from before an upgrade has.
    if (row.size() > sacct::error && !(row[sacct::output].empty() && row[sacct::error].empty())) {
        submission.output = row[sacct::output];
        submission.error = row[sacct::error];
    }
}

void read_accounted_step(JobRow& read, const Row& row, Detail detail) {
    const std::string_view name = row[both::id].substr(row[both::id].find('.') + 1);
    const auto max_rss = parse_measured_size(row[sacct::max_rss]);
    if (state_of(row) == RunState::out_of_memory) read.run.oom_steps.emplace_back(name);
    read.run.max_rss = std::max(read.run.max_rss, max_rss);
    if (detail == Detail::outcome) return;
    // Slurm writes a lowered size into the run's earlier row too. Only the extern step still has the first.
    if (read.run.state == RunState::resizing && name == "extern" &&
        tres_memory(row[sacct::alloc_tres]) > tres_memory(read.run.alloc_tres))
        read.run.alloc_tres = read.run.requested_tres = row[sacct::alloc_tres];
    read.run.steps.push_back(
        {std::string(name), std::string(row[both::nodes]), parse_integer(row[sacct::tasks]).value_or(1),
         parse_integer(row[sacct::node_count]).value_or(1), max_rss, parse_integer<std::time_t>(row[sacct::start]),
         parse_integer<std::time_t>(row[sacct::end])});
    if (detail == Detail::usage) return;
    if (const auto memory = tres_memory(row[sacct::alloc_tres]); memory > Bytes())
        read.run.steps.back().memory = memory;
    read.run.steps.back().cpus = tres_count(row[sacct::alloc_tres], "cpu");
    if (name != "batch") return;
    read.job.submission.is_batch = true;
    read.job.submission.batch_node = row[both::nodes];
}

JobRow read_queue_row(const Row& row) {
    JobRow read;
    read_shared_columns(read, row);
    RunRow& run = read.run;
    if (run.state == RunState::requeued) run.state = RunState::pending; // In the queue, that is of the next run.
    if (run.state == RunState::pending) run.reason = text_of(row[squeue::reason]);
    if (run.state == RunState::running) read.deadline = parse_integer<std::time_t>(row[squeue::end]);
    read.restarts = parse_integer<std::uint32_t>(row[squeue::restarts]).value_or(0);
    read.owner = parse_integer<uid_t>(row[squeue::owner]);
    if (row.size() <= squeue::error) return read;
    // "134:0", or in older releases a status as from wait().
    const auto status = parse_integer<int>(row[squeue::exit_code]);
    run.exit_code =
        status ? format("{}:{}", WEXITSTATUS(*status), WTERMSIG(*status)) : std::string(row[squeue::exit_code]);
    run.has_exact_exit_code = true;
    Submission& submission = read.job.submission;
    submission.is_batch = row[squeue::is_batch] != "0";
    submission.batch_node = text_of(row[squeue::batch_node]);
    submission.directory = text_of(row[squeue::directory]);
    submission.script = text_of(row[squeue::script]);
    // For the default, squeue before 24.05 makes up a name that is wrong for an array's task.
    const std::string made_up = format("{}/slurm-{}.out", submission.directory, read.job.raw_id);
    submission.output = row[squeue::output] == made_up ? "" : text_of(row[squeue::output]);
    submission.error = row[squeue::error] == made_up ? "" : text_of(row[squeue::error]);
    return read;
}

// sacct and squeue spell these alike.
Words filters_of(const JobQuery& query) {
    Words filters;
    // squeue reads "7+1" as 7, and sacct does not know it by that name until it starts.
    if (query.id) filters.push_back("--jobs=" + (query.id->part ? query.id->whole() : *query.id).text());
    if (query.only_jobs) filters.push_back("--jobs=" + *query.only_jobs);
    if (query.is_of_own_jobs()) filters.push_back(format("--user={}", ::getuid()));
    if (query.users) filters.push_back("--user=" + *query.users);
    if (query.accounts) filters.push_back("--account=" + *query.accounts);
    if (query.partitions) filters.push_back("--partition=" + *query.partitions);
    return filters;
}

void require_accepted_times(const JobQuery& query, const Outcome& outcome) {
    using Kind = SlurmError::Kind;
    const std::string since = in_quotes(query.since.value_or(""));
    const std::string until = in_quotes(query.until.value_or("now"));
    if (contains(outcome.errors, "Invalid time spec")) { // "Invalid time specification (pos=0): garbage"
        const bool is_until = query.until && contains(outcome.errors, ": " + *query.until + '\n');
        throw SlurmError(format("sacct does not take {} as a time", is_until ? until : since),
                         is_until ? Kind::bad_end : Kind::bad_start);
    }
    if (contains(outcome.errors, "is after end time"))
        throw SlurmError(format("sacct finds that {} is after {}", since, until), Kind::start_after_end);
    if (contains(outcome.errors, "Too wide of a date range"))
        throw SlurmError(format("the site's MaxQueryTimeRange is shorter than from {} to {}", since, until),
                         Kind::span_too_long);
}

} // namespace

std::optional<Bytes> parse_measured_size(std::string_view text) {
    const auto bytes = parse_integer(text);
    return bytes ? Bytes(*bytes) : parse_slurm_size(text);
}

std::size_t sacct_column_count(Detail detail) {
    if (detail != Detail::submission) return detail == Detail::usage ? sacct::directory : sacct::alloc_tres;
    static const std::string known = output_of({"sacct", "--helpformat"});
    return contains(known, "StdOut") ? sacct::count : contains(known, "SubmitLine") ? sacct::output : sacct::line;
}

void for_each_accounted_run(const JobQuery& query, const std::function<void(JobRow&)>& visit) {
    Words options = filters_of(query);
    if (!query.is_of_own_jobs() && !query.users) options.emplace_back("--allusers");
    if (!query.has_steps) options.emplace_back("--allocations");
    // sacct splits a name at commas and drops its quotes.
    if (query.name && query.name->find_first_of(",'\"\\") == npos) options.push_back("--name=" + *query.name);
    if (query.since) options.push_back("--starttime=" + *query.since);
    if (query.since || query.until) options.push_back("--endtime=" + query.until.value_or("now"));
    std::optional<JobRow> read;
    const std::size_t count = query.sacct_columns ? *query.sacct_columns : sacct_column_count(query.detail);
    const Words columns(sacct::names.begin(), sacct::names.begin() + count);
    const Outcome outcome = read_sacct_rows(columns, options, [&](const Row& row) {
        if (contains(row[both::id], ".")) return read ? read_accounted_step(*read, row, query.detail) : void();
        if (read) visit(*read); // Its steps have followed it.
        read_accounted_run(read.emplace(), row);
    });
    require_accepted_times(query, outcome);
    require_success("sacct", outcome);
    if (read) visit(*read);
}

void for_each_queued_job(const JobQuery& query, const std::function<void(JobRow&)>& visit) {
    const std::size_t count = query.detail == Detail::submission ? squeue::count : squeue::is_batch;
    read_squeue_rows({squeue::names.begin(), squeue::names.begin() + count}, filters_of(query), [&](const Row& row) {
        JobRow read = read_queue_row(row);
        visit(read);
    });
}

std::optional<JobRow> read_queued_job(const JobId& id) {
    std::optional<JobRow> found;
    for_each_queued_job({id}, [&](JobRow& row) {
        if (row.job.id == id || (id.task && row.job.id.indices().count(*id.task) != 0)) found = std::move(row);
    });
    return found;
}

std::optional<JobId> read_last_job_id() {
    std::map<std::uint32_t, std::time_t> submitted; // A requeue sets the time anew, so the earliest is kept.
    const auto keep = [&submitted](const Row& row) {
        const auto id = JobId::parse(row[0]);
        const auto time = parse_integer<std::time_t>(row[1]);
        if (!id || !time) return;
        std::time_t& earliest = submitted.try_emplace(id->number, *time).first->second;
        earliest = std::min(earliest, *time);
    };
    const std::string own = format("--user={}", ::getuid());
    require_success("sacct", read_sacct_rows({"JobID", "Submit"},
                                             {own, "--allocations", "--starttime=now-7days", "--endtime=now"}, keep));
    try {
        read_squeue_rows({"JobArrayID", "SubmitTime"}, {own},
                         keep);   // Accounting lags, and leaves out a job that is held.
    } catch (const SlurmError&) { // NOLINT(bugprone-empty-catch): the question about the job will say so.
    }
    const auto last = std::max_element(submitted.rbegin(), submitted.rend(),
                                       [](const auto& a, const auto& b) { return a.second < b.second; });
    return last == submitted.rend() ? std::nullopt : std::optional(JobId{last->first});
}

} // namespace oomwhy
