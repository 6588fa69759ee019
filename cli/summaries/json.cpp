#include "summaries/json.h"

#include "jobs/verdict.h"
#include "logs/render.h"
#include "model/comment.h"

namespace oomwhy {
namespace {

const MessageStyle unwrapped = {""};

// The record's keys are given as they stand, those of a later release too.
JsonObject& add_outcome(JsonObject& json, const Job& job, const Run& run) {
    const auto text = run.record ? find_record(run.comment, job.raw_id, false) : std::nullopt;
    json.add("nodes", run.nodes).add("oom_steps", run.oom_steps);
    json.add("cause", run.record ? codes.of(run.code) : std::nullopt);
    json.add("fault", run.was_hit() ? std::optional(fault_names.of(fault_of(run))) : std::nullopt);
    return json.add("record", mapped(text, [](const RecordText& record) {
                        JsonObject keys;
                        for (const auto& [key, value] : record.keys) keys.add(key, value);
                        return keys;
                    }));
}

JsonObject run_json(const Job& job, const Run& run) {
    JsonObject json;
    json.add("state", run_state_names.of(run.state)).add("exit_code", run.exit_code);
    json.add("allocated_bytes", tres_memory(run.alloc_tres)).add("max_rss_bytes", run.max_rss);
    return add_outcome(json.add("start", run.start).add("end", run.end), job, run);
}

JsonObject current_json(const CurrentUse& current) {
    JsonObject json;
    json.add("seconds_left", current.time_left).add("figure", figure_names.of(current.figure));
    return json.add("uses", mapped(current.uses, use_json)).add("error", or_null(current.problem));
}

JsonObject output_json(const Job& job, const JobOutput& output) {
    JsonObject json =
        output.log ? log_json(*output.log, log_context(job)) : JsonObject().add("file", output.place.path);
    json.add("error", output.log ? std::nullopt : std::optional(output.log.failure().reason));
    return json.add("shared", output.is_shared).add("guessed", output.place.is_guess);
}

JsonObject next_json(const NextSize& next) {
    return JsonObject()
        .add("option", request_options.of(next.request.per))
        .add("bytes", next.request.size)
        .add("reason", size_reason(next));
}

std::vector<std::uint32_t> listed(const Indices& indices) {
    return {indices.begin(), indices.end()};
}

JsonObject rerun_json(const Rerun& rerun) {
    return JsonObject()
        .add("options", rerun.options)
        .add("indices", listed(rerun.indices))
        .add("command", rerun.command.optional());
}

std::vector<JsonObject> groups_json(const char* key, const ArraySummary::Groups& groups) {
    std::vector<JsonObject> objects;
    objects.reserve(groups.size());
    for (const auto& [name, indices] : groups)
        objects.push_back(JsonObject().add(key, name).add("indices", listed(indices)));
    return objects;
}

JsonObject later_json(const LaterArray& later) {
    JsonObject json;
    json.add("id", later.id.text()).add("allocated_bytes", later.had).add("troubled", listed(later.troubled));
    return json.add("failed", listed(later.failed))
        .add("completed", listed(later.completed))
        .add("unfinished", listed(later.unfinished));
}

} // namespace

JsonObject job_json(const Job& job, const Run& run, std::optional<Code> code) {
    JsonObject json;
    json.add("id", job.id.text()).add("job_id", job.raw_id).add("user", job.user).add("name", job.name);
    json.add("rule", or_null(job.rule)).add("state", run_state_names.of(job.last().state));
    add_outcome(json, job, run).add("earlier_run", &run != &job.last()).add("code", codes.of(code));
    json.add("account", job.account).add("partition", job.partition).add("start", run.start).add("end", run.end);
    return json.add("asked_bytes", run.memory_per_node()).add("try", mapped(run.advised, request_phrase));
}

JsonObject summary_json(const JobSummary& summary, bool is_verbose) {
    const Job& job = summary.job;
    JsonObject json = job_json(job, job.last(), job.last().code);
    json.add("exit_code", job.last().exit_code).add("reason", or_null(job.last().reason));
    json.add("runs", mapped(job.runs, [&](const Run& run) { return run_json(job, run); }));
    json.add("outputs", mapped(job.outputs, [&](const JobOutput& output) { return output_json(job, output); }));
    json.add("running", mapped(summary.current, current_json));
    json.add("requested", mapped(job.size_keys.requested, request_phrase)).add("input_bytes", job.size_keys.input);
    json.add("blocking_step", mapped(job.blocking_step, [](const BlockingStep& step) { return step.name; }));
    json.add("later", mapped(summary.reruns, [](const Job* later) { return later->id.text(); }));
    json.add("next", mapped(summary.next, next_json)).add("rerun", mapped(summary.rerun, rerun_json));
    return json.add("text", summary_text(summary, is_verbose, unwrapped));
}

JsonObject summary_json(const ArraySummary& summary, bool is_verbose) {
    JsonObject json;
    json.add("tasks", summary.tasks).add("completed", summary.completed).add("unfinished", summary.unfinished);
    json.add("causes", groups_json("code", summary.by_code)).add("other_ends", groups_json("end", summary.other_ends));
    json.add("used", mapped(summary.used, [&](const Spread& used) {
                 JsonObject sizes;
                 sizes.add("least_bytes", used.least).add("median_bytes", used.median).add("most_bytes", used.most);
                 return sizes.add("is_max_rss", summary.used_is_max_rss);
             }));
    json.add("cured", listed(summary.cured))
        .add("hit_again", listed(summary.hit_again))
        .add("not_retried", listed(summary.not_retried));
    json.add("waiting", groups_json("reason", summary.waiting)).add("stuck", groups_json("reason", summary.stuck));
    json.add("rerun_of", mapped(summary.original, std::mem_fn(&JobId::text)))
        .add("later", mapped(summary.reruns, later_json));
    json.add("next", mapped(summary.next, next_json)).add("rerun", mapped(summary.rerun, rerun_json));
    return json.add("text", summary_text(summary, is_verbose, unwrapped));
}

JsonObject task_json(const Job& task) {
    constexpr Names<TaskPeak::By, 4> sources = {{"kernel", "samples", "limit", "MaxRSS"}};
    const Run& run = task.last();
    const auto peak = task_peak(run);
    JsonObject json;
    json.add("id", task.id.text()).add("runs", task.runs.size()).add("asked_bytes", run.memory());
    json.add("peak_bytes", peak ? std::optional(peak->size) : std::nullopt);
    json.add("peak_by", peak ? std::optional(sources.of(peak->by)) : std::nullopt);
    return json.add("code", codes.of(run.code))
        .add("state", run_state_names.of(run.state))
        .add("exit_code", run.exit_code);
}

JsonObject use_json(const MemoryUse& use) {
    constexpr Names<MemoryUse::Of, 4> scopes = {{"node", "all-nodes", "largest-task", "step"}};
    JsonObject json;
    json.add("of", scopes.of(use.of)).add("nodes", use.nodes).add("step", or_null(use.step));
    return json.add("used_bytes", use.used).add("limit_bytes", use.limit);
}

} // namespace oomwhy
