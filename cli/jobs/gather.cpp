#include "jobs/gather.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "jobs/verdict.h"
#include "model/comment.h"
#include "slurm/period.h"
#include "slurm/program.h"
#include "terminal/output.h"

#include <algorithm>

namespace oomwhy {
namespace {

using QueuedJobs = std::map<std::uint32_t, JobRow>;

QueuedJobs queued_jobs(const JobQuery& query) {
    QueuedJobs jobs;
    try {
        for_each_queued_job(query, [&](JobRow& row) {
            if (query.id || query.detail == Detail::submission || find_record(row.run.comment, row.job.raw_id, false))
                jobs[row.job.raw_id] = row;
        });
    } catch (const SlurmError& error) {
        if (error.kind == SlurmError::Kind::too_slow) throw;
        warn(format("the records of running jobs are missing, because {}", error.what()));
    }
    return jobs;
}

// What slurmdbd makes up when it hears of a step before its job. It keeps that for some seconds, even past the job's
// end, and for good if the run is requeued in that time. It is root's unless its owner has an association.
bool is_stand_in(const JobIdentity& job, const JobIdentity& real) {
    return job.name == "allocation" && (job.user == real.user ? real.name != job.name : job.user == "root");
}

// Ids come round again. A requeue sets the time of submission anew, at the earlier run's end or minutes after it.
bool is_next_run(const Job& before, const JobRow& row) {
    const auto& end = before.last().end;
    const bool is_same_job =
        before.user == row.job.user || (before.last().state == RunState::requeued && is_stand_in(before, row.job));
    return is_same_job && (!end || !row.run.submit || *row.run.submit < *end + day_seconds);
}

// A run that is resized goes on in a new row. It is sized by what it was given, which may have been needed at first.
void join_resized_run(RunRow& rest, Run& first) {
    const Bytes given_back =
        first.memory().value_or(Bytes()) - tres_memory(rest.alloc_tres).value_or(Bytes::unlimited());
    if (rest.start && rest.end > rest.start)
        first.mib_seconds_given_back +=
            given_back.count() / Bytes::mib(1).count() * static_cast<std::uint64_t>(*rest.end - *rest.start);
    for (StepRow& step : first.steps) {
        const auto is_same = [&step](const StepRow& other) { return other.name == step.name; };
        if (std::none_of(rest.steps.begin(), rest.steps.end(), is_same)) rest.steps.push_back(std::move(step));
    }
    if (rest.oom_steps.empty()) rest.oom_steps = first.oom_steps;
    rest.max_rss = std::max(rest.max_rss, first.max_rss);
    if (given_back > Bytes())
        std::tie(rest.alloc_tres, rest.requested_tres) = std::tie(first.alloc_tres, first.requested_tres);
    std::tie(rest.submit, rest.start) = std::tie(first.submit, first.start);
    static_cast<RunRow&>(first) = std::move(rest);
}

// `job` has the runs before it, if any.
void add_row(Job& job, JobRow& row) {
    row.job.submission.is_batch = row.job.submission.is_batch || job.submission.is_batch;
    static_cast<JobIdentity&>(job) = std::move(row.job);
    if (job.rule.empty()) job.rule = snakemake_rule(row.run.comment);
    if (!job.runs.empty() && job.last().state == RunState::resizing) {
        join_resized_run(row.run, job.runs.back());
    } else {
        job.runs.push_back({std::move(row.run)});
    }
    read_last_record(job);
}

// Accounting can lag behind the controller, and has no comment until the run ends.
void add_queue_row(Job& job, JobRow row, Detail detail) {
    const RunRow& now = row.run;
    const bool has_run =
        has_ended(job.last().state) || (job.last().state == RunState::running && now.state == RunState::pending);
    if (!has_ended(now.state) && row.restarts >= job.runs.size() && has_run) {
        if (!has_ended(job.last().state)) job.runs.back().state = RunState::requeued;
        job.runs.push_back({now});
    }
    Run& run = job.runs.back();
    if (!has_ended(run.state)) std::tie(run.state, run.nodes, run.reason) = std::tie(now.state, now.nodes, now.reason);
    if (row.job.id.part) job.id = row.job.id;
    if (job.rule.empty()) job.rule = snakemake_rule(now.comment);
    if (const auto record = find_record(now.comment, job.raw_id, false);
        record && (record->cause || (!run.peak && !run.record && has_ended(now.state)))) {
        run.comment = now.comment;
        read_last_record(job);
    }
    if (detail != Detail::submission) return;
    if (has_ended(now.state) && now.state == run.state && !now.exit_code.empty()) {
        run.exit_code = now.exit_code;
        run.has_exact_exit_code = true;
    }
    Submission& submission = row.job.submission;
    submission.line = std::move(job.submission.line);
    if (submission.batch_node.empty()) submission.batch_node = std::move(job.submission.batch_node);
    job.submission = std::move(submission);
}

// The tasks of an older array with the same id have other raw ids, so no later row has replaced them.
void drop_older_jobs_of_id(std::map<std::uint32_t, Job>& jobs) {
    std::time_t newest = 0;
    for (const auto& [number, job] : jobs) newest = std::max(newest, job.runs[0].submit.value_or(0));
    for (auto entry = jobs.begin(); entry != jobs.end();)
        entry = entry->second.runs[0].submit.value_or(newest) < newest - week_seconds ? jobs.erase(entry)
                                                                                      : std::next(entry);
}

bool is_asked_for(const Job& job, const JobQuery& query) {
    if (query.id && query.id->part && !(job.id == *query.id)) return false;
    return query.name ? job.name == *query.name : query.id || job.name != doctors_job_name;
}

// sacct sorts runs by their submission, so a job's next run can be far below. A long list cannot wait for every job's.
bool may_go_on(const Job& job) {
    const RunState state = job.last().state;
    const bool may_run_again =
        state == RunState::requeued || state == RunState::node_fail || state == RunState::preempted;
    return state == RunState::resizing || (may_run_again && job.hit_run() != nullptr);
}

void for_each_job_with(QueuedJobs queued, const JobQuery& query, const std::function<void(Job&)>& visit) {
    bool has_found = false;
    const auto finish = [&](Job& job) {
        if (const auto now = queued.find(job.raw_id); now != queued.end() && now->second.job.user == job.user)
            add_queue_row(job, std::move(queued.extract(now).mapped()), query.detail);
        if (!is_asked_for(job, query)) return;
        has_found = true;
        conclude(job);
        visit(job);
    };

    std::map<std::uint32_t, Job> kept;
    for_each_accounted_run(query, [&](JobRow& row) {
        const auto now = queued.find(row.job.raw_id);
        if (now != queued.end() && is_stand_in(row.job, now->second.job)) {
            if (row.run.state != RunState::requeued) return;
            row.job = now->second.job;
        }
        Job job;
        if (auto before = kept.extract(row.job.raw_id); before && is_next_run(before.mapped(), row)) {
            job = std::move(before.mapped());
        } else if (before && !query.id && is_asked_for(before.mapped(), query)) {
            conclude(before.mapped());
            visit(before.mapped());
        }
        add_row(job, row);
        const bool has_later_run = now != queued.end() && now->second.restarts >= job.runs.size();
        if (!query.id && !query.name && !has_later_run && !may_go_on(job)) return finish(job);
        const std::uint32_t number = job.raw_id;
        kept.emplace(number, std::move(job));
    });
    if (query.id) drop_older_jobs_of_id(kept);
    for (auto& [number, job] : kept) finish(job);

    for (auto& [number, unaccounted] : std::exchange(queued, {})) {
        Job job;
        add_row(job, unaccounted);
        if (!query.until && (!query.since || job.last().state == RunState::running)) finish(job);
    }
    const bool is_filtered =
        query.since || query.until || query.name || query.users || query.accounts || query.partitions;
    if (!query.id || is_filtered || has_found) return;
    const std::string_view cluster = variable("SLURM_CLUSTERS");
    throw NoSuchJob(format("Slurm knows no job {}{}, or does not show it to you", query.id->text(),
                           cluster.empty() ? "" : " on the cluster " + in_quotes(cluster)));
}

} // namespace

std::string_view snakemake_rule(std::string_view comment) {
    if (!consume(comment, "rule_")) return {};
    const std::string_view word = take_until(comment, ' ');
    return word.substr(0, word.find("_wildcards_"));
}

void keep_to_one_cluster() {
    const std::string_view names = variable("SLURM_CLUSTERS");
    const bool are_several = contains(names, ",") || names == "all" || names == "-1";
    if (are_several) warn("SLURM_CLUSTERS names several clusters, whose job ids can repeat: asking only the local one");
    if (are_several || names.empty()) ::unsetenv("SLURM_CLUSTERS");
}

void read_last_record(Job& job) {
    Run& run = job.runs.back();
    const bool succeeded = run.oom_steps.empty() && (run.state == RunState::completed || !has_ended(run.state));
    const auto text = find_record(run.comment, job.raw_id, succeeded);
    if (!text) return;
    const auto record = std::make_shared<const Record>(decode_record(*text));
    if (!record->size_keys.layout.empty()) job.size_keys = record->size_keys;
    if (const NodePeak* peak = record->peak()) {
        run.peak = peak->peak;
        run.peak_node_memory = peak->allocated;
        return;
    }
    const auto earlier_end = job.runs.end() - 1;
    auto owner = std::find_if(job.runs.begin(), earlier_end,
                              [&](const Run& one) { return one.record && one.record->run == record->run; });
    if (owner == earlier_end)
        owner = job.runs.begin() + std::min<std::ptrdiff_t>(record->run, earlier_end - job.runs.begin());
    // A record that shrank to its tag does not say which run it is of.
    if (record->is_tag_alone && (job.runs.size() == 1 || !(earlier_end - 1)->record || !run.oom_steps.empty()))
        owner = earlier_end;
    // Accounting has a run's record as it was at the requeue, and `stuck` is added after that.
    if (owner != earlier_end && owner->record && record->stuck.empty()) return;
    owner->record = record;
    owner->comment = run.comment;
}

void for_each_job(const JobQuery& query, const std::function<void(Job&)>& visit) {
    keep_to_one_cluster();
    for_each_job_with(queued_jobs(query), query, visit);
}

void for_each_accounted_job(const JobQuery& query, const std::function<void(Job&)>& visit) {
    keep_to_one_cluster();
    for_each_job_with({}, query, visit);
}

std::vector<Job> read_jobs(const JobId& id) {
    std::vector<Job> jobs;
    for_each_job({id, Detail::submission}, [&jobs](Job& job) { jobs.push_back(std::move(job)); });
    return jobs;
}

} // namespace oomwhy
