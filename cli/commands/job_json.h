#pragma once

#include "report/json.h"
#include "slurm/jobs.h"

namespace oomwhy {

// What `oomwhy JOBID --json` and `oomwhy list --json` both say of a job.
inline JsonObject to_json(const Job& job) {
    std::optional<JsonObject> fields;
    if (job.record) {
        fields.emplace();
        for (const auto& [key, value] : job.record->fields) fields->add(key, value);
    }
    JsonObject json;
    json.add("id", job.id).add("job_id", job.raw_id).add("user", job.user).add("name", job.name);
    json.add("state", job.state).add("nodes", job.nodes).add("oom_steps", job.oom_steps);
    json.add("cause", job.record ? std::optional(cause_codes.of(job.record->cause)) : std::nullopt);
    json.add("fault", job.was_hit() ? std::optional(fault_names.of(fault_of(job))) : std::nullopt);
    return json.add("record", fields);
}

} // namespace oomwhy
