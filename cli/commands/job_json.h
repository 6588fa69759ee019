#pragma once

#include "base/json.h"
#include "slurm/job.h"

namespace oomwhy {

inline JsonObject& add_outcome(JsonObject& json, const Run& run) {
    std::optional<JsonObject> fields;
    if (run.record) {
        fields.emplace();
        for (const auto& [key, value] : run.keys) fields->add(key, value);
    }
    json.add("nodes", run.nodes).add("oom_steps", run.oom_steps);
    json.add("cause", run.record ? std::optional(name_of(run.record->cause().value())) : std::nullopt);
    json.add("fault", run.was_hit() ? std::optional(fault_names.of(fault_of(run))) : std::nullopt);
    return json.add("record", fields);
}

// What `oomwhy JOBID --json` and `oomwhy list --json` both say of a job and one of its runs.
inline JsonObject to_json(const Job& job, const Run& run) {
    JsonObject json;
    json.add("id", job.id).add("job_id", job.raw_id).add("user", job.user).add("name", job.name);
    json.add("rule", job.rule.empty() ? std::nullopt : std::optional(job.rule)).add("state", job.last.state);
    return add_outcome(json, run).add("earlier_run", &run != &job.last);
}

} // namespace oomwhy
