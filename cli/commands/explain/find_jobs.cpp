#include "commands/explain/find_jobs.h"

#include "base/text.h"
#include "slurm/present_comments.h"
#include "slurm/query.h"

#include <algorithm>
#include <thread>

namespace oomwhy {
namespace {

bool awaits_retry(const Job& job) {
    return !has_started(job.last) && !job.earlier.empty() && job.earlier.back().record &&
           job.earlier.back().record->retry;
}

// Accounting has the killed run's record as it was at the requeue, and `stuck` is added after that.
void add_stuck_reasons(std::vector<ExplainedJob>& jobs, const std::string& id) {
    if (std::none_of(jobs.begin(), jobs.end(), [](const ExplainedJob& one) { return awaits_retry(one.job); })) return;
    std::map<std::uint32_t, std::string> comments = present_comments(id);
    for (ExplainedJob& one : jobs) {
        const auto record = read_record(comments[one.job.raw_id], one.job.raw_id, false);
        if (!awaits_retry(one.job) || !record || record->stuck.empty()) continue;
        one.job.earlier.back().record->stuck = record->stuck;
        one.job.earlier.back().keys.emplace_back("stuck", record->stuck);
    }
}

} // namespace

std::vector<ExplainedJob> jobs_with_id(const std::string& id) {
    JobQuery query;
    query.id = id;
    query.detail = Detail::submission;
    std::vector<ExplainedJob> jobs;
    for_each_job(query, [&jobs](Job& job) { jobs.push_back({std::move(job), {}}); });
    std::stable_sort(jobs.begin(), jobs.end(), [](const ExplainedJob& a, const ExplainedJob& b) {
        return a.job.array_index() < b.job.array_index();
    });
    add_stuck_reasons(jobs, id);
    return jobs;
}

// A heterogeneous job has one script, in its first part.
std::vector<JobOutput> read_outputs(const Job& job, OutputReader& reader) {
    if (!contains(job.id, "+") || ends_with(job.id, "+0")) return reader.read(job, job);
    return reader.read(job, jobs_with_id(job.id.substr(0, job.id.find('+')) + "+0").front().job);
}

void wait_for_accounting(const std::string& id) {
    constexpr int most_tries = 10;
    const auto is_accounted = [](const ExplainedJob& one) {
        const Run& run = one.job.last;
        return run.end && std::all_of(run.steps.begin(), run.steps.end(), [](const JobStep& step) { return step.end; });
    };
    for (int tries = 0; tries < most_tries; ++tries) {
        const std::vector<ExplainedJob> jobs = jobs_with_id(id);
        if (std::all_of(jobs.begin(), jobs.end(), is_accounted)) return;
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
}

} // namespace oomwhy
