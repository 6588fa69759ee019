#include "commands/explain/array_summary.h"

#include "base/format.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::string count_phrase(std::uint64_t count) {
    return format("{} {}", count, count == 1 ? "task" : "tasks");
}

std::string tasks_phrase(const Indices& indices) {
    constexpr std::size_t longest = 60;
    std::string ranges = index_ranges(indices);
    if (ranges.size() > longest) ranges = ranges.substr(0, ranges.rfind(',', longest)) + ",...";
    return format("{} ({})", count_phrase(indices.size()), ranges);
}

std::string hint_of(const ExplainedJob& task) {
    constexpr std::string_view label = "oomwhy:   hint:";
    const std::string text = explanation_text(task, false);
    const std::size_t at = text.find(label, text.rfind('[' + task.code() + "]\n"));
    if (at == std::string::npos) return {};
    std::string_view rest = std::string_view(text).substr(at + label.size());
    return format("for {}: {}", printable(task.job.id), trim(take_until(rest, '\n')));
}

void add_failure(ArraySummary& summary, const ExplainedJob& task, std::uint32_t index) {
    summary.other_ends[end_phrase(task.job.last)].insert(index);
    summary.has_unattributed_text = summary.has_unattributed_text || task.has_unattributed_text();
    for (const JobOutput& output : task.outputs) {
        if (output.log && !output.is_shared) continue;
        if (summary.unread.empty()) {
            const std::string path = printable(output.place.path, 4096);
            summary.first_unread = output.log ? format("{}, which {}", path, sharing_phrase(output))
                                              : format("{}: {}", path, output.log.failure().reason);
        }
        summary.unread.insert(index);
    }
}

std::string used_phrase(const ArraySummary& summary) {
    const std::vector<Bytes>& used = summary.used;
    if (used.empty()) return count_phrase(summary.completed);
    const std::string least = rounded_size(used.front());
    const std::string most = rounded_size(used.back());
    const std::string range =
        least == most ? most
                      : format("{} to {}, with a median of {}", least, most, rounded_size(used[used.size() / 2]));
    return format("{}, which used {} (MaxRSS)", count_phrase(summary.completed), range);
}

std::string rerun_phrase(const Rerun& rerun) {
    std::string text = count_phrase(rerun.indices.size());
    text += !rerun.request   ? ", with the same request"
            : rerun.is_guess ? ", with twice the memory, which is a guess"
                             : ", with the largest request that their reports advise";
    if (!rerun.command) {
        return format("{}. Slurm keeps too little of the sbatch command, so give it these options:\n{}", text,
                      rerun.options);
    }
    return format("{}{}:\n{}", text,
                  rerun.may_have_lost_quotes ? ". Slurm keeps no quotes, so check the script's arguments" : "",
                  *rerun.command);
}

std::string headline_of(const ArraySummary& summary) {
    std::size_t troubled = 0;
    for (const auto& [code, indices] : summary.by_code) troubled += indices.size();
    const std::string tasks = count_phrase(summary.tasks);
    if (troubled > 0) return format("oomwhy: array {} had memory trouble in {} of its {}", summary.id, troubled, tasks);
    if (summary.has_unattributed_text)
        return format("oomwhy: array {} has no record in any of its {}", summary.id, tasks);
    return format("oomwhy: array {} shows no sign of memory trouble in {}its {}{}", summary.id,
                  summary.cured.empty() ? "" : "the last runs of ", tasks, summary.unfinished > 0 ? " so far" : "");
}

JsonObject group_json(const char* key, const std::string& name, const Indices& indices) {
    return JsonObject().add(key, name).add("indices", std::vector(indices.begin(), indices.end()));
}

} // namespace

ArraySummary summarise_array(const std::vector<ExplainedJob>& tasks, const SubmittedCommand& submitted) {
    ArraySummary summary;
    summary.id = tasks.front().job.id.substr(0, tasks.front().job.id.find('_'));
    std::map<std::string, const ExplainedJob*> examples; // The task that is advised the most.
    const auto advised = [](const ExplainedJob& task) {
        return task.job.last.advised_request().value_or(MemoryOption()).size;
    };
    for (const ExplainedJob& task : tasks) {
        const Job& job = task.job;
        const auto index = job.array_index();
        const std::string code = task.code();
        summary.tasks += job.task_count();
        if (index && !code.empty()) {
            summary.by_code[code].insert(*index);
            const ExplainedJob*& example = examples[code];
            if (example == nullptr || advised(task) > advised(*example)) example = &task;
        } else if (!job.last.has_ended()) {
            summary.unfinished += job.task_count();
        } else if (!index) {
            summary.never_started += job.task_count();
        } else if (job.last.state != "COMPLETED") {
            add_failure(summary, task, *index);
        } else {
            ++summary.completed;
            if (job.last.max_rss > Bytes()) summary.used.push_back(*job.last.max_rss);
            if (job.hit_run() != nullptr) summary.cured.insert(*index);
        }
    }
    std::sort(summary.used.begin(), summary.used.end());
    for (const auto& [code, example] : examples) summary.hints[code] = hint_of(*example);
    summary.rerun = plan_rerun(tasks, submitted);
    return summary;
}

std::string summary_text(const ArraySummary& summary) {
    std::string text = headline_of(summary);
    const auto add = [&text](const char* label, const std::string& value) {
        if (!value.empty()) text += format("\noomwhy:   {:<9}{}", label, value);
    };
    for (const auto& [code, indices] : summary.by_code) {
        add("cause:", format("{} [{}]", tasks_phrase(indices), code));
        add("hint:", summary.hints.at(code));
    }
    for (const auto& [end, indices] : summary.other_ends) add("other:", format("{}: {}", tasks_phrase(indices), end));
    if (summary.never_started > 0) add("other:", count_phrase(summary.never_started) + ": never started");
    if (!summary.unread.empty()) {
        add("output:", format("not checked for {}, as in {}", tasks_phrase(summary.unread), summary.first_unread));
    }
    if (summary.unfinished > 0) add("to end:", count_phrase(summary.unfinished));
    if (summary.completed > 0) add("done:", used_phrase(summary));
    if (!summary.cured.empty()) add("cured:", tasks_phrase(summary.cured) + " of those, by running again after a kill");
    if (summary.by_code.empty()) {
        add("checked:", format("each task's comment and steps{}", summary.other_ends.empty() || !summary.unread.empty()
                                                                      ? ""
                                                                      : ", and the output of those that failed"));
    }
    if (summary.rerun) add("rerun:", rerun_phrase(*summary.rerun));
    return text;
}

JsonObject summary_json(const ArraySummary& summary) {
    std::vector<JsonObject> causes;
    causes.reserve(summary.by_code.size());
    for (const auto& [code, indices] : summary.by_code) causes.push_back(group_json("code", code, indices));
    std::vector<JsonObject> others;
    others.reserve(summary.other_ends.size());
    for (const auto& [end, indices] : summary.other_ends) others.push_back(group_json("end", end, indices));
    std::optional<JsonObject> used;
    if (!summary.used.empty()) {
        used = JsonObject()
                   .add("least_bytes", summary.used.front())
                   .add("median_bytes", summary.used[summary.used.size() / 2])
                   .add("most_bytes", summary.used.back());
    }
    std::optional<JsonObject> rerun;
    if (summary.rerun)
        rerun = group_json("options", summary.rerun->options, summary.rerun->indices)
                    .add("command", summary.rerun->command);
    JsonObject json;
    json.add("tasks", summary.tasks).add("completed", summary.completed).add("unfinished", summary.unfinished);
    json.add("causes", causes).add("other_ends", others).add("used", used);
    json.add("cured", std::vector(summary.cured.begin(), summary.cured.end()));
    return json.add("rerun", rerun).add("text", summary_text(summary));
}

} // namespace oomwhy
