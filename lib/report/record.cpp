#include "report/record.h"

#include "base/format.h"
#include "base/text.h"
#include "report/escape.h"
#include "report/message.h"
#include "report/phrases.h"

namespace oomwhy {
namespace {

std::string reason_of(const Incident& incident) {
    const std::string limit = incident.limit ? slurm_size(*incident.limit) + " limit" : "limit";
    switch (incident.verdict.cause) {
    case Cause::job_limit: return "job reached its " + limit;
    case Cause::step_limit: return "step reached its " + limit;
    case Cause::nested_limit: return "a cgroup inside the step reached its " + limit;
    case Cause::parent_limit: return "a cgroup above the job reached its " + limit;
    case Cause::node_memory: return "the node ran out of memory";
    case Cause::numa_memory: return "bound NUMA nodes ran out of memory";
    case Cause::undetermined: return "a process was killed for lack of memory";
    case Cause::stalled: break;
    }
    return "stalled at its " + limit;
}

} // namespace

CommentRecord to_record(const Incident& incident, const Advice& advice, std::uint32_t run) {
    CommentRecord record = {
        incident.verdict.cause, (incident.verdict.certain ? "" : "probably ") + reason_of(incident), {}};
    const auto add = [&record](const char* key, std::string_view value) {
        record.fields.emplace_back(key, comment_word(value));
    };
    const auto add_size = [&add](const char* key, std::optional<Bytes> size) {
        if (size && !size->is_unlimited()) add(key, slurm_size(*size));
    };
    add("node", incident.where.node);
    add("step", incident.where.step);
    if (run != 0) add("run", std::to_string(run));
    if (!incident.verdict.certain) add("certain", "no");
    if (incident.victim) add("proc", incident.victim->name);
    add_size("limit", incident.limit);
    add_size("alloc", advice.job.allocated);
    if (advice.job.limit != incident.limit) add_size("job_limit", advice.job.limit);
    if (advice.job.result != AuditResult::as_allocated) add("audit", audit_names.of(advice.job.result));
    if (incident.within_allocation) add("within_alloc", *incident.within_allocation ? "yes" : "no");
    if (advice.step) add_size("step_alloc", advice.step->allocated);
    if (advice.hint == Hint::files_in_memory && incident.in_use) add_size("shmem", incident.in_use->stat.shared);
    if (advice.hint == Hint::other_steps) add_size("other_steps", incident.other_steps);
    if (advice.hint == Hint::fewer_processes && !incident.largest.empty()) {
        add("top", format("{}x{}", incident.largest[0].count, incident.largest[0].name));
        add_size("top_mem", incident.largest[0].total);
        add_size("top_each", incident.largest[0].largest);
    }
    add_size("peak", incident.peak);
    if (advice.hint != Hint::none) add("hint", hint_names.of(advice.hint));
    if (advice.has_whole_node) add("whole_node", "yes");
    if (const auto& next = advice.next_request) {
        add("option", request_options.of(next->per));
        add_size("try", next->size);
    }
    return record;
}

Explanation from_record(const CommentRecord& record) {
    const auto size = [&record](const char* key) { return parse_slurm_size(record.field(key)); };
    Explanation explanation;
    explanation.has_details = !record.fields.empty();

    Incident& incident = explanation.incident;
    incident.where.node = record.field("node");
    incident.where.step = record.field("step");
    incident.verdict = {record.cause, explanation.has_details && record.field("certain") != "no"};
    incident.limit = size("limit");
    incident.processes = 1;
    if (const auto name = record.field("proc"); !name.empty()) incident.victim = Victim{std::string(name), {}, {}};
    if (const auto within = record.field("within_alloc"); !within.empty()) incident.within_allocation = within == "yes";
    if (const auto shared = size("shmem")) incident.in_use = InUse{{Bytes(), *shared, {}, {}, {}}, {}, false};
    std::string_view top = record.field("top");
    if (const auto count = parse_integer(take_until(top, 'x')); count && size("top_mem") && size("top_each")) {
        incident.largest = {{std::string(top), *count, *size("top_mem"), *size("top_each")}};
    }
    incident.other_steps = size("other_steps");
    incident.peak = size("peak");

    Advice& advice = explanation.advice;
    advice.job.allocated = size("alloc");
    const bool own_limit = record.cause == Cause::job_limit || record.cause == Cause::stalled;
    advice.job.limit = size("job_limit") || !own_limit ? size("job_limit") : incident.limit;
    // A record that was shortened may have lost its `audit`.
    const bool agree =
        advice.job.allocated && (advice.job.limit == advice.job.allocated || advice.job.allocated == Bytes());
    const auto audit = audit_names.find(record.field("audit"));
    advice.job.result = agree && !audit ? AuditResult::as_allocated : audit.value_or(AuditResult::not_checked);
    if (!advice.job.allocated && audit != AuditResult::not_enforced) advice.job.result = AuditResult::not_checked;
    if (const auto allocated = size("step_alloc"); allocated || record.cause == Cause::step_limit) {
        advice.step.emplace();
        advice.step->limit = incident.limit;
        advice.step->allocated = allocated;
        if (allocated && allocated == incident.limit) advice.step->result = AuditResult::as_allocated;
        if (record.cause == Cause::stalled) incident.stall = Stall{{}, 0, true, {}};
    }
    advice.hint = hint_names.find(record.field("hint")).value_or(Hint::none);
    advice.has_whole_node = record.field("whole_node") == "yes";
    const auto per = request_options.find(record.field("option"));
    if (const auto next = size("try"); next && per) advice.next_request = MemoryRequest{*per, *next};
    return explanation;
}

std::string report_from_record(const CommentRecord& record, const StepIdentity& where) {
    Explanation explanation = from_record(record);
    explanation.incident.where = where;
    return explanation.has_details ? full_report(explanation.incident, explanation.advice, "")
                                   : headline(explanation.incident) + "\noomwhy:   (its comment had no room for more)";
}

} // namespace oomwhy
