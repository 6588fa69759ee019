#include "report/event.h"

#include "report/json.h"

namespace oomwhy {
namespace {

constexpr int schema_version = 1;
constexpr Names<EventKind, 5> event_names = {{"kill", "stall", "total", "limit-mismatch", "low-ulimit"}};

std::string utc_time(std::time_t time) {
    std::tm utc{};
    ::gmtime_r(&time, &utc);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &utc)};
}

std::optional<JsonObject> to_json(const std::optional<Victim>& victim) {
    if (!victim) return std::nullopt;
    return JsonObject().add("name", victim->name).add("pid", victim->pid).add("held_bytes", victim->held);
}

std::optional<JsonObject> to_json(const std::optional<InUse>& use) {
    if (!use) return std::nullopt;
    return JsonObject()
        .add("process_bytes", use->stat.anonymous)
        .add("shared_bytes", use->stat.shared)
        .add("unwritten_bytes", use->stat.unwritten)
        .add("swap_bytes", use->swap)
        .add("after_kill", use->after_kill);
}

std::optional<JsonObject> to_json(const std::optional<Audit>& audit) {
    if (!audit) return std::nullopt;
    return JsonObject()
        .add("result", audit_names.of(audit->result))
        .add("limit_bytes", audit->limit)
        .add("allocated_bytes", audit->allocated)
        .add("alloc_tres_bytes", audit->alloc_tres);
}

std::optional<std::vector<JsonObject>> to_json(const std::vector<ProcessGroup>& groups) {
    constexpr std::size_t most = 5;
    if (groups.empty()) return std::nullopt;
    std::vector<JsonObject> objects;
    for (const ProcessGroup& group : groups) {
        if (objects.size() == most) break;
        objects.push_back(JsonObject().add("name", group.name).add("count", group.count).add("bytes", group.total));
    }
    return objects;
}

} // namespace

std::string to_json_line(const Event& event) {
    const Incident incident = event.incident.value_or(Incident{});
    const auto if_incident = [&event](auto value) { return event.incident ? std::optional(value) : std::nullopt; };
    JsonObject json;
    json.add("schema", schema_version).add("event", event_names.of(event.kind)).add("time", utc_time(event.time));
    json.add("node", event.where.node).add("job_id", event.where.job).add("step", event.where.step);
    json.add("array_job_id", event.where.array_job).add("array_task_id", event.where.array_task);
    json.add("uid", event.where.uid).add("cause", if_incident(cause_codes.of(incident.verdict.cause)));
    json.add("certain", if_incident(incident.verdict.certain)).add("processes", event.processes);
    json.add("victim", to_json(incident.victim)).add("task", incident.task).add("mark", incident.mark);
    json.add("limit_bytes", incident.limit).add("peak_bytes", incident.peak);
    json.add("within_allocation", incident.within_allocation).add("in_use", to_json(incident.in_use));
    json.add("largest", to_json(incident.largest)).add("audit", to_json(event.audit)).add("text", event.text);
    return json.text() + '\n';
}

} // namespace oomwhy
