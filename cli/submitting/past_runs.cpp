#include "submitting/past_runs.h"

#include "base/format.h"
#include "base/text.h"
#include "jobs/gather.h"
#include "jobs/run_shape.h"
#include "model/comment.h"
#include "submitting/own_request.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::array every_option = {MemoryRequest::Per::node, MemoryRequest::Per::cpu, MemoryRequest::Per::gpu};
constexpr std::size_t most_runs_of_file = 2 * most_runs_of_group;
constexpr std::size_t most_runs_with_steps = 30;

bool has_smaller_step(const Run& run) {
    // 20.11 does not keep a step's memory.
    return run.code == Code::step_limit || std::any_of(run.steps.begin(), run.steps.end(), [&run](const StepRow& step) {
               return parse_integer(step.name) && step.memory && *step.memory / step.node_count < run.memory_per_node();
           });
}

std::string layout_of_run(const Run& run) {
    return Layout{tres_count(run.requested_tres, "cpu").value_or(0), tres_count(run.requested_tres, "node").value_or(0),
                  tres_count(run.requested_tres, "gres/gpu").value_or(0)}
        .text();
}

// A job that did not ask to be sized counts too, where Slurm has kept enough of its command.
class GroupFinder {
public:
    std::optional<std::string> digest_for(const Job& job) {
        if (!job.size_keys.group.empty()) return job.size_keys.group;
        JobNames names = {job.name, "", job.rule, job.rule.empty() ? "" : real(job.submission.directory)};
        auto group = group_of(names);
        if (group && !group->is_of_workflow) {
            const SubmitLine line = commands_.read(job.submission, job.name).line;
            const bool is_wrapped = !line.options.empty() && line.options.back().name == "--wrap";
            if (line.script.empty() && !is_wrapped) return std::nullopt;
            if (!is_wrapped)
                names.script =
                    real((starts_with(line.script[0], "/") ? "" : job.submission.directory + '/') + line.script[0]);
            group = group_of(names);
        }
        return group ? std::optional(group->digest) : std::nullopt;
    }

private:
    const std::string& real(const std::string& path) {
        const auto [entry, is_new] = real_paths_.try_emplace(path);
        if (is_new) entry->second = real_path(path);
        return entry->second;
    }

    CommandReader commands_;
    std::map<std::string, std::string> real_paths_;
};

void keep_newest(std::vector<PastRun>& runs, std::time_t now) {
    std::stable_sort(runs.begin(), runs.end(), [](const PastRun& a, const PastRun& b) { return a.end < b.end; });
    const auto first_kept =
        std::find_if(runs.end() - static_cast<std::ptrdiff_t>(std::min(runs.size(), most_runs_of_group)), runs.end(),
                     [now](const PastRun& run) { return run.end >= now - history_seconds; });
    runs.erase(runs.begin(), first_kept);
}

void add_past_runs(std::vector<PastRun>& runs, const Job& job, bool has_steps) {
    std::vector<SizeEvidence> evidence;
    for (const MemoryRequest::Per per : every_option) evidence.emplace_back(per).add(job);
    for (const Run& run : job.runs) {
        if (!has_ended(run.state) || !run.start || !run.memory_per_node()) continue;
        PastRun& past = runs.emplace_back();
        std::tie(past.job, past.shown_id, past.start, past.end) =
            std::tuple(job.raw_id, job.id.text(), *run.start, run.end.value_or(*run.start));
        past.layout = job.size_keys.layout.empty() ? layout_of_run(run) : job.size_keys.layout;
        past.partition = job.partition;
        past.sample = sample_digest(job.name, split_comment(run.comment, job.raw_id).own_text);
        past.nodes = run.node_count();
        past.has_failed = run.was_short() || run.state == RunState::failed || run.state == RunState::timeout;
        past.has_completed = run.state == RunState::completed && !past.has_failed;
        past.has_steps = has_steps;
        past.needs_steps = !run.record && !run.peak && (past.has_completed || run.state == RunState::requeued);
        past.has_smaller_step = has_smaller_step(run);
        if (!job.size_keys.layout.empty()) past.site_allows_retry = !job.size_keys.site_forbids_retry;
        for (std::size_t per = 0; per < every_option.size(); ++per) {
            past.had[per] = RunShape(job, run).had(every_option[per]);
            past.evidence.emplace_back();
            for (const RunEvidence& one : evidence[per].runs()) {
                if (one.start == run.start && (has_steps || !past.needs_steps)) past.evidence.back() = one;
            }
        }
    }
}

bool is_same_run(const PastRun& one, const PastRun& other) {
    return one.job == other.job && one.start == other.start;
}

} // namespace

void merge_runs(GroupRuns& kept, const GroupRuns& added, std::time_t now) {
    for (const auto& [group, newer] : added) {
        std::vector<PastRun>& runs = kept[group];
        std::map<std::pair<std::uint32_t, std::time_t>, std::size_t> places;
        for (const PastRun& run : runs) places.emplace(std::pair(run.job, run.start), &run - runs.data());
        for (const PastRun& run : newer) {
            const auto [place, is_new] = places.emplace(std::pair(run.job, run.start), runs.size());
            if (is_new) runs.emplace_back();
            if (run.has_steps || !runs[place->second].has_steps) runs[place->second] = run;
        }
    }
    std::vector<std::pair<std::time_t, std::string>> by_last_end;
    for (auto& [group, runs] : kept) {
        keep_newest(runs, now);
        by_last_end.emplace_back(runs.empty() ? 0 : runs.back().end, group);
    }
    std::sort(by_last_end.rbegin(), by_last_end.rend());
    std::size_t count = 0;
    for (const auto& [end, group] : by_last_end) {
        count += kept[group].size();
        if (end == 0 || count > most_runs_of_file) kept.erase(group);
    }
}

GroupRuns read_past_runs(std::time_t seconds, std::size_t sacct_columns) {
    const std::time_t now = std::time(nullptr);
    JobQuery query = {std::nullopt, Detail::submission, format("now-{}minutes", seconds / 60 + 1)};
    query.has_steps = false;
    query.sacct_columns = sacct_columns;
    GroupRuns groups;
    GroupFinder finder;
    for_each_accounted_job(query, [&](const Job& job) {
        const auto group = has_ended(job.runs[0].state) && !job.id.part ? finder.digest_for(job) : std::nullopt;
        if (!group) return;
        std::vector<PastRun>& runs = groups[*group];
        add_past_runs(runs, job, false);
        if (runs.size() > 2 * most_runs_of_group) keep_newest(runs, now);
    });
    return groups;
}

std::vector<PastRun> read_steps(const std::vector<PastRun>& runs,
                                const std::function<Measurement(const std::string&)>& measure) {
    const auto first = runs.end() - static_cast<std::ptrdiff_t>(std::min(runs.size(), most_runs_with_steps));
    std::set<std::string> ids;
    for (auto run = first; run != runs.end(); ++run) {
        if (run->needs_steps && !run->has_steps) ids.insert(run->shown_id);
    }
    // One run shows how the script divides its memory.
    const auto shows_steps = [](const PastRun& run) { return run.has_completed && run.has_steps; };
    const auto completed = std::find_if(runs.rbegin(), runs.rend(), std::mem_fn(&PastRun::has_completed));
    if (completed != runs.rend() && completed.base() > first && std::none_of(first, runs.end(), shows_steps))
        ids.insert(completed->shown_id);
    std::vector<PastRun> read;
    if (ids.empty()) return read;
    JobQuery query = {std::nullopt, Detail::submission};
    query.only_jobs = join({ids.begin(), ids.end()}, ",");
    for_each_accounted_job(query, [&](Job& job) {
        const auto has_only_max_rss = [](const Run& run) { return run.max_rss && !run.peak && !run.was_hit(); };
        if (std::any_of(job.runs.begin(), job.runs.end(), has_only_max_rss)) job.measurement = measure(job.partition);
        add_past_runs(read, job, true);
    });
    // Ids come round again.
    const auto is_strange = [&](const PastRun& run) {
        return std::none_of(first, runs.end(), [&run](const PastRun& one) { return is_same_run(one, run); });
    };
    read.erase(std::remove_if(read.begin(), read.end(), is_strange), read.end());
    return read;
}

} // namespace oomwhy
