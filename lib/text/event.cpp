#include "text/event.h"

#include "base/json.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

constexpr int schema_version = 1;
constexpr Names<EventKind, 11> event_names = {{"kill", "stall", "low-ulimit", "tmpfs-full", "total", "limit-mismatch",
                                               "retry", "not-retried", "near-limit", "may-be-hung", "stuck"}};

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

std::optional<JsonObject> to_json(const std::optional<InUse>& use, std::optional<Bytes> swap) {
    if (!use) return std::nullopt;
    return JsonObject()
        .add("process_bytes", use->stat.anonymous)
        .add("shared_bytes", use->stat.shared)
        .add("unwritten_bytes", use->stat.unwritten)
        .add("swap_bytes", use->after_kill ? std::nullopt : swap)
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

std::optional<JsonObject> to_json(const std::optional<MemoryRequest>& request) {
    if (!request) return std::nullopt;
    return JsonObject().add("option", request_options.of(request->per)).add("bytes", request->size);
}

} // namespace

Event to_event(const Incident& incident, std::string text) {
    // The first kinds of event are the kinds of finding, in their order.
    Event event = {static_cast<EventKind>(incident.finding.index()), std::move(text), incident};
    const Advice& advice = incident.advice;
    if (cause_of(incident.finding)) event.audit = advice.job;
    if (const auto* kill = std::get_if<Kill>(&incident.finding)) event.processes = kill->processes;
    event.next_request = advice.next_request();
    return event;
}

std::string to_json_line(const Event& event, const StepIdentity& where, std::time_t time) {
    const Incident incident = event.incident.value_or(Incident{{}, LowUlimit{}});
    const auto cause = cause_of(incident.finding);
    const auto* found_kill = std::get_if<Kill>(&incident.finding);
    const Kill kill = found_kill != nullptr ? *found_kill : Kill{};
    const FullLimit limit = cause ? *full_limit_of(incident.finding) : FullLimit{};
    const Advice& advice = incident.advice;
    JsonObject json;
    json.add("schema", schema_version).add("event", event_names.of(event.kind)).add("time", utc_time(time));
    json.add("node", where.node).add("job_id", where.job).add("step", where.step);
    json.add("array_job_id", where.array_job).add("array_task_id", where.array_task);
    json.add("uid", where.uid).add("cause", cause ? std::optional(name_of(*cause)) : std::nullopt);
    json.add("certain", cause ? std::optional(kill.verdict.certain) : std::nullopt).add("processes", event.processes);
    json.add("victim", to_json(kill.victim)).add("task", kill.task).add("mark", kill.mark);
    json.add("limit_bytes", limit.size).add("peak_bytes", kill.peak);
    json.add("within_allocation", kill.within_allocation).add("in_use", to_json(limit.in_use, limit.swap));
    json.add("largest", to_json(limit.largest)).add("audit", to_json(event.audit)).add("text", event.text);
    json.add("next_request", to_json(event.next_request)).add("basis", basis_names.of(advice.basis));
    json.add("ceiling_bytes", advice.ceiling ? std::optional(advice.ceiling->size) : std::nullopt);
    json.add("shape", shape_names.of(limit.trend ? limit.trend->shape : std::nullopt));
    json.add("kernel_bytes", limit.in_use ? limit.in_use->stat.kernel : std::nullopt);
    return json.text() + '\n';
}

} // namespace oomwhy
