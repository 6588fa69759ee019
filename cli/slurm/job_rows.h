// Jobs as sacct and squeue list them.
#pragma once

#include "base/bytes.h"
#include "model/job_id.h"
#include "model/run_state.h"
#include "slurm/submit_line.h"

#include <chrono>
#include <ctime>

namespace oomwhy {

// Of the job that `oomwhy doctor --live` has killed on purpose.
constexpr std::string_view doctors_job_name = "oomwhy-doctor";

// How much to ask for. Each includes the one before, and makes a long list slower.
enum class Detail { outcome, usage, submission };

struct JobQuery {
    std::optional<JobId> id = {};
    Detail detail = Detail::outcome;
    std::optional<std::string> since = {}, until = {}, name = {};
    std::optional<std::string> users = {}, accounts = {}, partitions = {}; // Each is a list with commas.
    bool all_users = false;                        // Otherwise, with neither `id` nor `users`, the caller's own.
    bool has_steps = true;                         // slurmdbd takes ten times as long with them.
    std::optional<std::string> only_jobs = {};     // Ids with commas.
    std::optional<std::size_t> sacct_columns = {}; // If `sacct_column_count` is known, which spares a command.

    bool is_of_own_jobs() const { return !id && !all_users && !users; }
};

struct StepRow {
    std::string name, nodes; // "batch" or "0"
    std::uint64_t tasks = 1, node_count = 1;
    std::optional<Bytes> max_rss; // Of its largest task.
    std::optional<std::time_t> start, end;
    std::optional<Bytes> memory = {}; // On all of its nodes, if it is not simply all of the job's.
    std::optional<std::uint64_t> cpus = {};
};

// From a job's start to its end. A job that is requeued has several.
struct RunRow {
    RunState state = RunState::unknown;
    std::string nodes, comment, requested_memory, exit_code;
    std::vector<std::string> oom_steps; // Those that Slurm ended as OUT_OF_MEMORY.
    std::optional<Bytes> max_rss;

    // From Detail::usage on.
    std::string alloc_tres, requested_tres; // "cpu=2,mem=1.50G,node=1"
    std::optional<std::chrono::seconds> time_limit;
    std::optional<std::time_t> submit, start, end;
    std::vector<StepRow> steps;

    // Only the controller has these.
    std::string reason;               // Why it is pending: "Resources".
    bool has_exact_exit_code = false; // Most releases of sacct take 128 off a code above that.
};

// What a job's runs have in common.
struct JobIdentity {
    JobId id;
    std::uint32_t raw_id = 0;
    std::string user, name;
    std::string partition, account; // From Detail::usage on.
    Submission submission;          // From Detail::submission on.
};

struct JobRow {
    JobIdentity job;
    RunRow run;

    // Only the controller has these.
    std::uint32_t restarts = 0;
    std::optional<uid_t> owner = {};
    std::optional<std::time_t> deadline = {}; // Of a job that runs.
};

// Each of these throws if Slurm's command fails.

// How many of them this release of sacct has.
std::size_t sacct_column_count(Detail detail);
// In the order of submission, which a requeue sets anew. Jobs of another name can be among them.
void for_each_accounted_run(const JobQuery& query, const std::function<void(JobRow&)>& visit);
// Those that the controller has, whatever their name and time.
void for_each_queued_job(const JobQuery& query, const std::function<void(JobRow&)>& visit);
// Nothing once the controller has forgotten it.
std::optional<JobRow> read_queued_job(const JobId& id);
// The job or array that the caller submitted last, within a week.
std::optional<JobId> read_last_job_id();

// MaxRSS and sstat's figures: "102400K", or "104857600" in bytes.
std::optional<Bytes> parse_measured_size(std::string_view text);

} // namespace oomwhy
