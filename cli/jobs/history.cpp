#include "jobs/history.h"

#include "base/text.h"
#include "jobs/job_output.h"
#include "jobs/rerun.h"
#include "jobs/verdict.h"
#include "slurm/period.h"
#include "slurm/program.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

using Relation = OtherSubmission::Relation;

struct Site {
    std::optional<SlurmConfig> config;
    std::vector<NodeRow> nodes;
    std::string failure;
};

// It is asked once, and only when it matters.
const Site& site() {
    static const Site known = [] {
        Site read;
        try {
            read.config = SlurmConfig::load();
            read.nodes = read_nodes();
        } catch (const SlurmError& error) {
            read.failure = error.what();
        }
        return read;
    }();
    return known;
}

void measure(Job& job) {
    static std::map<std::string, Measurement> by_partition;
    const auto [entry, is_new] = by_partition.try_emplace(job.partition);
    if (is_new && site().config) entry->second = measurement_of(*site().config, site().nodes, job.partition);
    job.measurement = entry->second;
}

bool is_wanted_output(const Job& job, Outputs outputs) {
    const Run& run = job.last();
    const bool is_troubled = job.hit_run() != nullptr || run.state != RunState::completed;
    const bool is_unexplained =
        run.record ? run.record->is_tag_alone : run.was_hit() || (is_troubled && has_ended(run.state));
    return outputs == Outputs::all || (outputs == Outputs::of_troubled ? is_troubled : is_unexplained);
}

class FileReader {
public:
    void read_command(Job& job) {
        // An array's tasks have the same.
        const Submission& now = job.submission;
        if (!command_ ||
            std::tie(now.directory, now.line, now.script) != std::tie(last_.directory, last_.line, last_.script)) {
            command_ = std::make_shared<const SubmittedCommand>(commands_.read(now, job.name));
            last_ = now;
        }
        job.command = command_;
    }
    void read_output(Job& job, const Job& writer) {
        job.outputs = outputs_.read(job, writer);
        conclude(job);
    }
    // The newest first, since each costs a look at a file, which may be on a slow file system.
    void read_all(std::vector<Job>& jobs, Outputs outputs) {
        for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
            measure(*job);
            if (!job->command) read_command(*job);
            Run& run = job->runs.back();
            const bool lacks_peak = run.state == RunState::completed && !run.was_hit() && !run.peak;
            if (lacks_peak && looks_for_peaks_++ < most_looks) run.peak = read_printed_peak(*job);
            const bool is_read = is_wanted_output(*job, outputs) || find_greedy_step(run);
            is_read && (outputs != Outputs::of_unexplained || searches_++ < most_looks) ? read_output(*job, *job)
                                                                                        : conclude(*job);
        }
    }

private:
    static constexpr std::size_t most_looks = 1000;

    CommandReader commands_;
    OutputReader outputs_;
    Submission last_;
    std::shared_ptr<const SubmittedCommand> command_;
    std::size_t looks_for_peaks_ = 0, searches_ = 0;
};

std::vector<Job> jobs_of(const JobQuery& query, const std::function<bool(Job&)>& is_wanted = nullptr) {
    std::vector<Job> jobs;
    for_each_job(query, [&](Job& job) {
        if (!is_wanted || is_wanted(job)) jobs.push_back(std::move(job));
    });
    return jobs;
}

// A job that is no array's has the one place.
Indices places_of_job(const Job& job) {
    return job.id.is_of_array() ? job.id.indices() : Indices{0};
}

auto time_of_submission(const std::vector<Job>& jobs) {
    std::time_t first = std::numeric_limits<std::time_t>::max();
    for (const Job& job : jobs) first = std::min(first, job.runs[0].submit.value_or(first));
    return std::pair(first, jobs[0].id.number);
}

// The same command can do other work, as its variables say. So it takes more memory, or an array of just what failed.
bool is_rerun_of(const std::vector<Job>& later, const std::vector<Job>& earlier, bool is_command_known) {
    std::map<std::uint32_t, const Run*> before;
    for (const Job& job : earlier) {
        for (const std::uint32_t place : places_of_job(job)) before[place] = &job.last();
    }
    bool repeats_trouble = false, has_more = false, repeats_only_failures = later[0].id.is_of_array();
    for (const Job& job : later) {
        for (const std::uint32_t place : places_of_job(job)) {
            const Run* run = before[place];
            const bool had_trouble = run != nullptr && run->code;
            repeats_trouble = repeats_trouble || had_trouble;
            has_more =
                has_more || (had_trouble && (job.last().memory() > run->memory() || fault_of(*run) == Fault::site));
            const bool had_failed =
                had_trouble || (run != nullptr && has_ended(run->state) && run->state != RunState::completed);
            repeats_only_failures = repeats_only_failures && had_failed;
        }
    }
    return repeats_trouble && (repeats_only_failures || (has_more && is_command_known));
}

// Within a week of the job. For one of this week, those are the jobs that `size --name` looks at too.
JobQuery query_for_name(const Job& job) {
    const std::time_t now = std::time(nullptr);
    JobQuery query = {std::nullopt, Detail::submission, "now-7days", std::nullopt, job.name, job.user};
    const std::time_t end = job.last().end.value_or(now);
    if (end >= now - week_seconds) return query;
    query.since = date_text(job.runs[0].submit.value_or(end) - week_seconds);
    query.until = date_text(end + week_seconds);
    return query;
}

void add_other_submissions(JobHistory& history, FileReader& files, std::optional<std::uint32_t> only_task) {
    const Job& own = history.jobs.back();
    const bool is_known = names_its_script(own.command->line);
    const bool has_run = std::any_of(history.jobs.begin(), history.jobs.end(),
                                     [](const Job& job) { return has_ended(job.last().state); });
    // A workflow reruns its own jobs.
    if (!has_run || !own.rule.empty() || !(is_known || own.id.is_of_array())) return;
    const auto is_alike = [&](Job& job) {
        if (job.id.number == own.id.number || job.id.part || job.id.is_of_array() != own.id.is_of_array() ||
            job.submission.directory != own.submission.directory ||
            (only_task && job.id.indices().count(*only_task) == 0))
            return false;
        files.read_command(job);
        return is_same_command(own.command->line, job.command->line);
    };
    std::vector<Job> jobs;
    try {
        jobs = jobs_of(query_for_name(own), is_alike);
    } catch (const SlurmError&) { // NOLINT(bugprone-empty-catch): a site may limit how far back sacct looks.
    }
    files.read_all(jobs, Outputs::of_unexplained);
    std::map<std::uint32_t, std::vector<Job>> by_number;
    for (Job& job : jobs) by_number[job.id.number].push_back(std::move(job));
    for (auto& [number, tasks] : by_number) history.others.push_back({std::move(tasks)});
    relate_submissions(history, is_known);
}

} // namespace

std::vector<const Job*> JobHistory::latest() const {
    std::map<std::uint32_t, const Job*> by_place;
    for (const Job& job : jobs) {
        if (job.id.waiting.empty()) by_place[is_of_one_id ? job.id.task.value_or(0) : job.raw_id] = &job;
    }
    for (const OtherSubmission& other : others) {
        for (const Job& job : other.jobs) {
            // One that was cancelled before it ran has shown nothing new.
            const bool never_ran = has_ended(job.last().state) && !job.runs[0].has_started();
            if (other.relation != Relation::rerun || never_ran) continue;
            for (const std::uint32_t place : places_of_job(job)) {
                if (by_place.count(place) != 0) by_place[place] = &job;
            }
        }
    }
    std::vector<const Job*> found;
    found.reserve(by_place.size());
    for (const auto& [place, job] : by_place) found.push_back(job);
    return found;
}

MemoryRequest::Per JobHistory::option() const {
    const std::vector<const Job*> newest = latest();
    for (auto job = newest.rbegin(); job != newest.rend() && (is_of_one_id || job == newest.rbegin()); ++job) {
        const Run* hit = (*job)->last().advised ? &(*job)->last() : (*job)->hit_run();
        if (hit != nullptr && hit->advised) return hit->advised->per;
    }
    return (newest.empty() ? jobs.back() : *newest.back()).asked.value_or(MemoryRequest()).per;
}

std::optional<NextSize> JobHistory::next_size(std::optional<MemoryRequest::Per> per, std::optional<Bytes> input) const {
    const std::vector<const Job*> newest = is_of_one_id ? latest() : std::vector<const Job*>();
    const std::set<const Job*> is_latest(newest.begin(), newest.end());
    SizeEvidence evidence(per ? *per : option());
    const auto add = [&](const std::vector<Job>& some) {
        for (const Job& job : some) evidence.add(job, is_latest.count(&job) != 0 && job.last().was_short());
    };
    add(jobs);
    for (const OtherSubmission& other : others) add(other.jobs);
    // A job that named its input is sized for that again.
    for (const Job* job : input ? std::vector<const Job*>() : newest) input = std::max(input, job->size_keys.input);
    return evidence.next_size(input);
}

void relate_submissions(JobHistory& history, bool is_command_known) {
    std::vector<OtherSubmission>& others = history.others;
    std::sort(others.begin(), others.end(),
              [](const auto& a, const auto& b) { return time_of_submission(a.jobs) < time_of_submission(b.jobs); });
    const auto own_time = time_of_submission(history.jobs);
    for (OtherSubmission& other : others) {
        if (time_of_submission(other.jobs) > own_time) {
            if (is_rerun_of(other.jobs, history.jobs, is_command_known)) other.relation = Relation::rerun;
        } else if (is_rerun_of(history.jobs, other.jobs, is_command_known)) {
            other.relation = Relation::original;
        }
    }
    const auto is_strange = [&](const OtherSubmission& other) {
        return !is_command_known && other.relation == Relation::none;
    };
    others.erase(std::remove_if(others.begin(), others.end(), is_strange), others.end());
}

std::vector<JobHistory> read_histories_of_id(JobQuery query, Outputs outputs) {
    query.detail = Detail::submission;
    const JobId id = query.id.value();
    query.id->part.reset(); // A heterogeneous job has one script, in its first part.
    std::vector<Job> jobs = jobs_of(query);
    std::stable_sort(jobs.begin(), jobs.end(), [](const Job& a, const Job& b) {
        return std::pair(a.id.task, a.id.part) < std::pair(b.id.task, b.id.part);
    });
    FileReader files;
    std::vector<JobHistory> histories;
    if (!jobs.empty() && !jobs[0].id.part && !id.part) {
        files.read_all(jobs, outputs == Outputs::of_troubled && jobs.size() == 1 ? Outputs::all : outputs);
        const auto only_task = id.task || id.number != jobs[0].id.number ? jobs[0].id.task : std::nullopt;
        histories.push_back({std::move(jobs), {}, true});
        add_other_submissions(histories.back(), files, only_task);
        return histories;
    }
    for (Job& part : jobs) {
        measure(part);
        files.read_command(part);
        files.read_output(part, jobs[0]);
        if (!id.part || part.id == id) histories.push_back({{part}, {}, true});
    }
    if (histories.empty() && id.part) throw NoSuchJob("Slurm knows no job " + id.text());
    return histories;
}

JobHistory read_history(JobQuery query, const std::function<bool(const Job&)>& is_wanted) {
    query.detail = Detail::submission;
    JobHistory history = {jobs_of(query, is_wanted)};
    FileReader().read_all(history.jobs, Outputs::of_unexplained);
    return history;
}

void for_each_measured_job(JobQuery query, const std::function<void(const Job&)>& visit) {
    query.detail = Detail::usage;
    for_each_job(query, [&](Job& job) {
        measure(job);
        visit(job);
    });
}

void for_each_job_with_output(JobQuery query, const std::function<void(const Job&)>& visit) {
    query.detail = Detail::submission;
    FileReader files;
    for_each_job(query, [&](Job& job) {
        if (is_wanted_output(job, Outputs::of_unexplained)) {
            files.read_command(job);
            files.read_output(job, job);
        }
        visit(job);
    });
}

const std::string& measurement_failure() {
    return site().failure;
}

bool accounting_keeps_comments() {
    return !site().config || site().config->stores_comments();
}

std::string mail_domain() {
    return site().config ? site().config->value("MailDomain") : "";
}

} // namespace oomwhy
