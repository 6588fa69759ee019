#include "diagnosis/advice.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr double growth_percent = 150;

Hint by_what_filled_it(const Incident& incident) {
    if (!incident.limit) return Hint::more_memory;
    const Bytes much = incident.limit->percent(100.0 / 3);
    if (incident.in_use && incident.in_use->stat.shared >= much) return Hint::files_in_memory;
    if (incident.in_use && !incident.in_use->after_kill && incident.in_use->stat.unwritten >= much) {
        return Hint::slow_writes;
    }
    if (incident.other_steps >= much) return Hint::other_steps;
    if (!incident.largest.empty()) {
        const ProcessGroup& top = incident.largest.front();
        if (top.count > 2 && top.total >= much && top.largest * 2 < top.total) return Hint::fewer_processes;
    }
    return Hint::more_memory;
}

// The job's own option, scaled so that the allocation becomes `wanted`.
std::optional<MemoryRequest> scaled_request(Bytes wanted, Bytes allocated, const Allocation& allocation) {
    const bool from_controller = allocation.controller && allocation.controller->request;
    std::optional<MemoryRequest> request = from_controller ? allocation.controller->request : allocation.request;
    if (!request || request->size == Bytes() || allocated == Bytes()) return std::nullopt;
    const double percent = 100 * static_cast<double>(wanted.count()) / static_cast<double>(allocated.count());
    request->size = round_up_request(request->size.percent(percent));
    return request;
}

void advise_on_own_limit(Advice& advice, const Incident& incident, const Allocation& allocation) {
    const Audit& audit = advice.step ? *advice.step : advice.job;
    if (audit.result == AuditResult::mismatch && audit.limit < audit.allocated) {
        advice.hint = Hint::tell_administrators;
        return;
    }
    advice.hint = by_what_filled_it(incident);
    const auto allocated = audit.allocated ? audit.allocated : allocation.job.optional();
    if (!allocated) return;
    // What was reached has just proved too little, even where it is more than was allocated.
    const Bytes wanted = std::max(*allocated, incident.limit.value_or(*allocated)).percent(growth_percent);
    if (advice.step) {
        const Bytes most = advice.job.allocated > Bytes() ? *advice.job.allocated : Bytes::unlimited();
        const Bytes size = std::min(round_up_request(wanted), most);
        if (size > *allocated) advice.next_request = MemoryRequest{MemoryRequest::Per::node, size};
        return;
    }
    const auto& request = allocation.controller ? allocation.controller->request : allocation.request;
    advice.has_whole_node = *allocated == Bytes() || (request && request->size == Bytes()) ||
                            (allocation.node_ram && *allocated >= allocation.node_ram->percent(90));
    if (!advice.has_whole_node) advice.next_request = scaled_request(wanted, *allocated, allocation);
}

void advise_on_node(Advice& advice, const Incident& incident, const Allocation& allocation) {
    if (incident.within_allocation != false) {
        advice.hint = incident.within_allocation ? Hint::resubmit : Hint::tell_administrators;
        return;
    }
    advice.hint = Hint::ask_for_what_it_uses;
    if (!advice.job.allocated || !incident.victim || !incident.victim->held) return;
    const Bytes wanted = std::max(*advice.job.allocated, *incident.victim->held).percent(growth_percent);
    advice.next_request = scaled_request(wanted, *advice.job.allocated, allocation);
}

} // namespace

Advice advise(const Incident& incident, const StepMemory& memory, const LimitsAtStart& start,
              const Allocation& allocation) {
    Advice advice;
    advice.job = audit_job(memory.job.limit, start.job, allocation);
    if (incident.verdict.cause == Cause::step_limit || (incident.stall && incident.stall->at_step_limit)) {
        advice.step = audit_step(memory.step.limit, start.step, allocation);
    }
    advice.swap = advice.step ? audit_swap(memory.step, *advice.step, allocation)
                              : audit_swap(memory.job, advice.job, allocation);
    switch (incident.verdict.cause) {
    case Cause::job_limit:
    case Cause::step_limit:
    case Cause::stalled: advise_on_own_limit(advice, incident, allocation); break;
    case Cause::nested_limit: advice.hint = Hint::nested_limit; break;
    case Cause::parent_limit: advice.hint = Hint::tell_administrators; break;
    case Cause::node_memory: advise_on_node(advice, incident, allocation); break;
    case Cause::numa_memory: advice.hint = Hint::memory_binding; break;
    case Cause::undetermined: break;
    }
    return advice;
}

Bytes round_up_request(Bytes size) {
    for (const std::uint64_t mib :
         {10U, 20U, 30U, 40U, 50U, 60U, 80U, 100U, 150U, 200U, 250U, 300U, 400U, 500U, 600U, 800U}) {
        if (size <= Bytes::mib(mib)) return Bytes::mib(mib);
    }
    Bytes power = Bytes::gib(1);
    while (size > power.percent(150)) power = power * 2;
    return size <= power ? power : power.percent(150);
}

} // namespace oomwhy
