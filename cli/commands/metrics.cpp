// `oomwhy metrics`
#include "base/format.h"
#include "base/json.h"
#include "commands/command.h"
#include "jobs/history.h"
#include "jobs/unused.h"
#include "slurm/program.h"
#include "slurm/running_steps.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* metrics_help = R"(Usage: oomwhy metrics [--since TIME] [--timeout SECONDS] [--json]

Counts everybody's jobs that ran out of memory, as far as sacct shows them to you, in Prometheus's text format.
It also adds up the memory that jobs held and did not use, as `oomwhy waste` does.

  -S, --since TIME    as sacct's --starttime; the default is now-1days
  --timeout SECONDS   give up on Slurm after this long; the default is 240

Examples:
  oomwhy metrics >oomwhy.tmp && mv oomwhy.tmp oomwhy.prom

Exit status: 0 success, 2 bad usage, 4 sacct failed or took too long. Nothing is printed on stdout unless it is 0.)";

// Users write their own comments, so a label's values have to be bounded here.
constexpr std::size_t most_series = 200;

struct Metric {
    const char* name;
    const char* meaning;
    std::vector<const char*> labels;
    std::map<std::vector<std::string>, std::uint64_t> series;
};

struct Metrics {
    Metric all = {"oomwhy_jobs", "Jobs in the window that ran out of memory.", {}, {{{}, 0}}};
    Metric by_cause = {
        "oomwhy_jobs_by_cause", "The same jobs, by their last run that was hit.", {"cause", "fault", "partition"}, {}};
    Metric lost = {"oomwhy_lost_core_seconds",
                   "CPU time allocated to their runs that were hit and did not complete.",
                   {"cause", "fault", "partition"},
                   {}};
    Metric node_out = {
        "oomwhy_node_out_of_memory_runs", "Runs that lost a process because their node ran out.", {"node"}, {}};
    Metric mismatches = {
        "oomwhy_limit_mismatch_runs", "Runs that were hit under a limit that no setting explains.", {"node"}, {}};
    Metric held = {"oomwhy_held_memory_mebibyte_seconds",
                   "Memory allocated to the runs that have ended, times their run time.",
                   {"basis", "partition", "account"},
                   {}};
    Metric unused = {"oomwhy_unused_memory_mebibyte_seconds",
                     "The part of that above their peak: too low if with-cache, and too high if sampled.",
                     {"basis", "partition", "account"},
                     {}};
    Metric time = {"oomwhy_last_success_timestamp_seconds", "When these figures were made.", {}, {}};
};

std::vector<std::string> cause_labels(const Job& job, const Run& run) {
    return {std::string(run.record ? name_of(run.record->cause().value()) : "unrecorded"),
            std::string(fault_names.of(fault_of(run))), comment_word(job.partition)};
}

// Slurm's own word for the node is better than the comment's, where the job had only one.
std::string node_label(const Run& run) {
    constexpr std::size_t longest = 64;
    return comment_word((is_one_node(run.nodes) ? std::string_view(run.nodes) : run.node()).substr(0, longest));
}

void count_run(Metrics& metrics, const Job& job, const Run& run) {
    if (!run.was_hit()) return;
    if (run.state != RunState::completed && run.start && run.end > run.start) {
        metrics.lost.series[cause_labels(job, run)] +=
            tres_count(run.alloc_tres, "cpu").value_or(0) * static_cast<std::uint64_t>(*run.end - *run.start);
    }
    if (!run.record) return;
    if (run.record->cause() == Cause::node_memory) ++metrics.node_out.series[{node_label(run)}];
    if (run.record->incident()->advice.job.result == AuditResult::mismatch)
        ++metrics.mismatches.series[{node_label(run)}];
}

void count_memory(Metrics& metrics, const Job& job) {
    for (const RunUse& use : uses_of(job)) {
        const std::vector<std::string> labels = {std::string(use_basis_names.of(use.basis)),
                                                 comment_word(job.partition), comment_word(job.account)};
        metrics.held.series[labels] += use.held_mib_seconds;
        if (use.basis != UseBasis::unknown) metrics.unused.series[labels] += use.unused_mib_seconds;
    }
}

// The smallest series are added up under "other" in their last label.
void bound_series(Metric& metric) {
    if (metric.series.size() <= most_series) return;
    std::vector<std::pair<std::vector<std::string>, std::uint64_t>> all(metric.series.begin(), metric.series.end());
    std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    metric.series.clear();
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (index >= most_series) all[index].first.back() = "other";
        metric.series[all[index].first] += all[index].second;
    }
}

std::string metric_text(const Metric& metric) {
    std::string text = format("# HELP {0} {1}\n# TYPE {0} gauge", metric.name, metric.meaning);
    for (const auto& [values, count] : metric.series) {
        std::vector<std::string> pairs;
        pairs.reserve(values.size());
        for (std::size_t index = 0; index < values.size(); ++index) {
            pairs.push_back(format("{}=\"{}\"", metric.labels[index], values[index]));
        }
        text += format("\n{}{} {}", metric.name, pairs.empty() ? "" : '{' + join(pairs, ",") + '}', count);
    }
    return text;
}

Exit print_metrics(const Arguments& arguments) {
    limit_time_of_programs(std::chrono::seconds(arguments.number("timeout", 86400).value_or(240)));
    JobQuery query;
    query.since = arguments.value("since").value_or("now-1days");
    query.all_users = true;
    Metrics metrics;
    for_each_measured_job(query, [&](const Job& job) {
        count_memory(metrics, job);
        const Run* hit = job.hit_run();
        if (hit == nullptr) return;
        ++metrics.all.series[{}];
        ++metrics.by_cause.series[cause_labels(job, *hit)];
        for (const Run& run : job.runs) count_run(metrics, job, run);
    });
    if (!measurement_failure().empty()) warn("MaxRSS is not trusted, because " + measurement_failure());
    metrics.time.series[{}] = static_cast<std::uint64_t>(std::time(nullptr));

    std::vector<JsonObject> objects;
    for (Metric* metric : {&metrics.all, &metrics.by_cause, &metrics.lost, &metrics.node_out, &metrics.mismatches,
                           &metrics.held, &metrics.unused, &metrics.time}) {
        bound_series(*metric);
        if (!arguments.has("json")) print_line(metric_text(*metric));
        for (const auto& [values, count] : metric->series) {
            JsonObject labels;
            for (std::size_t index = 0; index < values.size(); ++index)
                labels.add(metric->labels[index], values[index]);
            objects.push_back(JsonObject().add("name", metric->name).add("labels", labels).add("value", count));
        }
    }
    if (arguments.has("json")) print_line(JsonObject().add("metrics", objects).text());
    return Exit::ok;
}

} // namespace

Command metrics_command() {
    return {{}, {"since", "timeout"}, 0, 0, metrics_help, print_metrics};
}

} // namespace oomwhy
