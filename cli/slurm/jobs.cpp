#include "slurm/jobs.h"

#include "base/format.h"
#include "base/text.h"
#include "command.h"
#include "report/escape.h"
#include "slurm/rows.h"
#include "slurm/subprocess.h"

#include <unistd.h>

namespace oomwhy {
namespace {

// squeue gives the first seven.
enum Field { id, raw_id, user, state, nodes, name, comment, requested_memory, exit_code, max_rss, field_count };
constexpr std::size_t squeue_field_count = comment + 1;
constexpr const char* sacct_format = "JobID,JobIDRaw,User,State,NodeList,JobName,Comment,ReqMem,ExitCode,MaxRSS";
constexpr std::string_view squeue_letters = "iAuTNjk";

void fill(Job& job, const RowSplitter::Row& row) {
    std::string_view state_and_by_whom = row[state]; // "CANCELLED by 1000"
    job.id = row[id];
    job.raw_id = parse_integer<std::uint32_t>(row[raw_id]).value_or(0);
    job.user = row[user];
    job.state = take_word(state_and_by_whom);
    job.nodes = row[nodes];
    job.name = row[name];
    job.record = parse_comment(row[comment]).record;
    job.requested_memory = row.size() > requested_memory ? row[requested_memory] : "";
    job.exit_code = row.size() > exit_code ? row[exit_code] : "";
    job.oom_steps.clear();
    job.max_rss.reset();
}

void add_step(Job& job, const RowSplitter::Row& row) {
    if (row[state] == "OUT_OF_MEMORY") job.oom_steps.emplace_back(row[id].substr(row[id].find('.') + 1));
    const auto bytes = parse_integer(row[max_rss]); // With no suffix, it is not in MiB.
    job.max_rss = std::max(job.max_rss, bytes ? Bytes(*bytes) : parse_slurm_size(row[max_rss]));
}

Outcome read_rows(const std::vector<std::string>& command, RowSplitter& rows) {
    Outcome outcome = run_program(command, [&rows](std::string_view piece) { rows.add(piece); });
    if (outcome.succeeded && !rows.ended_cleanly()) return {false, "its output is not in the form that was asked for"};
    return outcome;
}

std::map<std::uint32_t, Job> live_jobs(const JobQuery& query) {
    std::map<std::uint32_t, Job> jobs;
    RowSplitter rows(squeue_field_count, [&](const RowSplitter::Row& row) {
        Job job;
        fill(job, row);
        if (query.id || job.record) jobs[job.raw_id] = std::move(job);
    });
    std::string layout = "--format=";
    for (const char letter : squeue_letters) layout += format("%{}{}", letter, rows.delimiter());
    std::vector<std::string> command = {"squeue", "--noheader", "--all", "--states=all", layout};
    if (query.id) command.push_back("--jobs=" + *query.id);
    if (!query.id && !query.all_users) command.push_back(format("--user={}", ::getuid()));
    const Outcome outcome = read_rows(command, rows);
    try {
        if (!contains(outcome.errors, "Invalid job id")) require_success("squeue", outcome);
    } catch (const CommandError& error) {
        warn(format("the records of running jobs are missing, because {}", error.what()));
    }
    return jobs;
}

} // namespace

std::optional<std::uint32_t> Job::array_index() const {
    return contains(id, "_") ? parse_integer<std::uint32_t>(id.substr(id.find('_') + 1)) : std::nullopt;
}

StepIdentity Job::identity() const {
    StepIdentity where;
    where.job = raw_id;
    where.array_task = array_index();
    if (where.array_task) where.array_job = parse_integer<std::uint32_t>(id.substr(0, id.find('_')));
    if (record) {
        where.node = record->field("node");
        where.step = record->field("step");
    }
    return where;
}

std::string checked_job_id(std::string_view typed) {
    const std::string_view job = typed.substr(0, typed.find('.'));
    const std::size_t mark = job.find_first_of("_+");
    const bool has_number = parse_integer<std::uint32_t>(job.substr(0, mark)) > 0U;
    if (!has_number || (mark != std::string_view::npos && !parse_integer<std::uint32_t>(job.substr(mark + 1)))) {
        throw CommandError(Exit::usage, in_quotes(typed) + " is neither a command nor a job's id, such as 4242 or 5_3");
    }
    return std::string(job);
}

void for_each_job(const JobQuery& query, const std::function<void(const Job&)>& visit) {
    std::map<std::uint32_t, Job> live = live_jobs(query);
    const bool controller_knows = !live.empty();
    Job job;
    bool has_job = false;
    const auto finish_job = [&] {
        if (!has_job) return;
        if (const auto found = live.find(job.raw_id); found != live.end()) {
            if (found->second.record) job.record = std::move(found->second.record);
            if (has_item("PENDING,RUNNING", job.state)) { // Accounting can lag.
                job.state = found->second.state;
                job.nodes = found->second.nodes;
            }
            live.erase(found);
        }
        visit(job);
    };
    // A job's steps follow it.
    RowSplitter rows(field_count, [&](const RowSplitter::Row& row) {
        if (contains(row[id], ".")) return add_step(job, row);
        finish_job();
        fill(job, row);
        has_job = true;
    });
    std::vector<std::string> command = {"sacct", "--noheader", "--parsable", "--delimiter=" + rows.delimiter(),
                                        std::string("--format=") + sacct_format};
    command.push_back(query.id || query.all_users ? "--allusers" : format("--user={}", ::getuid()));
    if (query.id) command.push_back("--jobs=" + *query.id);
    if (query.since) command.insert(command.end(), {"--starttime=" + *query.since, "--endtime=now"});
    require_success("sacct", read_rows(command, rows));
    finish_job();

    for (const auto& [number, unaccounted] : live) {
        if (!query.since || unaccounted.state == "RUNNING") visit(unaccounted);
    }
    if (query.id && !query.since && !has_job && !controller_knows) {
        throw CommandError(Exit::no_such_job, format("Slurm knows no job {}, or does not show it to you", *query.id));
    }
}

Fault fault_of(const Job& job) {
    if (!job.record) return Fault::unknown;
    const CommentRecord& record = *job.record;
    switch (record.cause) {
    case Cause::job_limit:
    case Cause::step_limit:
    case Cause::stalled:
        return record.field("hint") == hint_names.of(Hint::tell_administrators) ? Fault::site : Fault::request;
    case Cause::nested_limit: return Fault::request;
    case Cause::parent_limit: return Fault::site;
    case Cause::node_memory:
        if (record.field("within_alloc").empty()) return Fault::unknown;
        return record.field("within_alloc") == "yes" ? Fault::site : Fault::request;
    default: return Fault::unknown;
    }
}

} // namespace oomwhy
