#include "policy/advice.h"

#include "policy/next_request.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr Bytes least_meant_request = Bytes::mib(30);
constexpr double filled_node_percent = 75; // Of its RAM, held by one process.

bool has_many_workers(const FullLimit& limit) {
    if (!limit.size || limit.largest.empty()) return false;
    const ProcessGroup& top = limit.largest.front();
    return top.count > 2 && top.total >= *limit.size / 3 && top.largest * 2 < top.total;
}

Hint by_what_filled_it(const FullLimit& limit) {
    if (!limit.size) return Hint::more_memory;
    const Bytes much = *limit.size / 3;
    if (const auto& use = limit.in_use) {
        if (use->stat.shared >= much) return use->stat.shared_is_mapped() ? Hint::shared_block : Hint::files_in_memory;
        if (!use->after_kill && use->stat.kernel >= much) return Hint::kernel_memory;
        if (!use->after_kill && use->stat.unwritten >= much) return Hint::slow_writes;
    }
    if (limit.other_steps >= much) return Hint::other_steps;
    return has_many_workers(limit) ? Hint::fewer_processes : Hint::more_memory;
}

std::uint32_t cpus_on_node(const Allocation& allocation) {
    const auto& job = allocation.controller;
    return job && job->node_count == 1 && job->cpu_count > 0 ? job->cpu_count : allocation.cpu_count;
}

// `room` is what the next size adds to the limit.
void foretell_growth(Advice& advice, const Trend& trend, const Estimate& estimate, Bytes room, std::chrono::seconds age,
                     std::optional<std::chrono::seconds> time_left) {
    if (trend.growth_per_minute == Bytes()) return;
    const std::chrono::seconds gained((room * 60).count() / trend.growth_per_minute.count());
    if (time_left && gained >= *time_left) return;
    advice.lasts = std::max(age, trend.duration) + gained;
    if (time_left) advice.need_at_time_limit = estimate.need;
}

void describe_request(Advice& advice, const Allocation& allocation) {
    if (const auto request = allocation.known_request()) advice.option = request->per;
    if (!allocation.controller || !allocation.controller->request_is_default) return;
    advice.request_is_default = true;
    advice.is_script = allocation.controller->kind != JobInfo::Kind::interactive;
    advice.is_exclusive = allocation.controller->is_exclusive;
}

void advise_on_own_limit(Advice& advice, const FullLimit& limit, const std::optional<Victim>& victim,
                         const Allocation& allocation, std::chrono::seconds age) {
    const Audit& audit = advice.step ? *advice.step : advice.job;
    if (audit.result == AuditResult::mismatch && audit.limit < audit.allocated) {
        advice.hint = Hint::tell_administrators;
        return;
    }
    // The next run's limit would be lowered alike, whatever it had asked for.
    if (const auto& job = allocation.controller;
        job && job->lowers_its_memory && (job->was_resized || advice.job.limit < advice.job.limit_at_start)) {
        advice.hint = Hint::limit_was_lowered;
        return;
    }
    advice.hint = by_what_filled_it(limit);
    if (const std::uint32_t cpus = cpus_on_node(allocation);
        cpus > 0 && has_many_workers(limit) && limit.largest.front().count > std::uint64_t{2} * cpus) {
        advice.too_few_cpus = cpus;
    }
    const auto allocated = audit.allocated ? audit.allocated : allocation.job.optional();
    if (!allocated) return;

    const auto& job = allocation.controller;
    const auto time_left = job && job->time_limit ? std::optional(std::max(*job->time_limit - age, {})) : std::nullopt;
    const Bytes reached = limit.size.value_or(*allocated);
    const Estimate estimate = estimate_need(reached, limit, victim, time_left, allocation.cpu_count);
    advice.basis = estimate.basis;
    // Where the site gives a job only a part of its allocation, it has to ask for that much more.
    const Bytes given = std::min(reached, *allocated);
    const auto next_given = advice.step ? set_step_request(advice, estimate, given, *allocated, allocation)
                                        : set_job_request(advice, estimate, given, *allocated, allocation);
    if (was_still_growing(limit, estimate.basis)) {
        // Fewer processes would only leak more slowly, unless it is their number that grows.
        if (advice.hint == Hint::fewer_processes && !advice.too_few_cpus) advice.hint = Hint::more_memory;
        // A limit above the allocation grows with it, unless it is the site's least.
        const bool is_least = allocation.site && reached <= allocation.site->min_ram;
        const Bytes next_limit = next_given.value_or(Bytes()).scaled(is_least ? given : reached, given);
        if (next_limit > reached) foretell_growth(advice, *limit.trend, estimate, next_limit - reached, age, time_left);
    }
    if (advice.hint == Hint::more_memory || advice.hint == Hint::fewer_processes)
        advice.own_buffer = find_own_buffer(limit, victim);
    if (advice.step) return;
    const auto request = allocation.known_request();
    if (request && !advice.request_is_default && request->size > Bytes() && request->size < least_meant_request) {
        advice.hint = Hint::forgotten_unit;
        advice.size_without_unit = request->size;
    }
}

// Nothing shows how much more it would have used.
void advise_after_warning(Advice& advice, const Allocation& allocation) {
    advice.hint = Hint::more_memory;
    const auto allocated = advice.job.allocated ? advice.job.allocated : allocation.job.optional();
    if (advice.step || !allocated) return;
    advice.basis = Basis::guess;
    set_job_request(advice, estimate_need(*allocated, {}, {}, {}, 1), *allocated, *allocated, allocation);
}

void advise_on_node(Advice& advice, const Kill& kill, const Allocation& allocation) {
    const std::optional<Bytes> held = kill.victim ? kill.victim->held : std::nullopt;
    if (kill.within_allocation != false) {
        const auto& ram = allocation.node_ram;
        const bool had_all_of_it = ram && held >= ram->percent(filled_node_percent);
        advice.hint = had_all_of_it            ? Hint::node_too_small
                      : kill.within_allocation ? Hint::resubmit
                                               : Hint::tell_administrators;
        return;
    }
    advice.hint = Hint::ask_for_what_it_uses;
    if (!advice.job.allocated || !held) return;
    const Bytes allocated = *advice.job.allocated;
    const Estimate estimate =
        estimate_need(std::max(allocated, *held), {}, kill.victim, std::nullopt, allocation.cpu_count);
    advice.basis = estimate.basis;
    set_job_request(advice, estimate, allocated, allocated, allocation);
}

} // namespace

Advice advise(const Finding& finding, const StepMemory& memory, const StepLimits& at_start,
              const Allocation& allocation, std::chrono::seconds age) {
    Advice advice;
    const auto cause = cause_of(finding);
    if (!cause) return advice;
    advice.job = audit_job(memory.job.limit, at_start.job, allocation);
    if (is_at_step_limit(finding)) advice.step = audit_step(memory.step.limit, at_start.step, allocation);
    advice.swap = advice.step ? audit_swap(memory.step, *advice.step, allocation)
                              : audit_swap(memory.job, advice.job, allocation);
    describe_request(advice, allocation);
    const auto* kill = std::get_if<Kill>(&finding);
    switch (*cause) {
    case Cause::job_limit:
    case Cause::step_limit:
    case Cause::stalled:
        advise_on_own_limit(advice, *full_limit_of(finding), kill != nullptr ? kill->victim : std::nullopt, allocation,
                            age);
        break;
    case Cause::near_limit: advise_after_warning(advice, allocation); break;
    case Cause::nested_limit: advice.hint = Hint::nested_limit; break;
    case Cause::parent_limit: advice.hint = Hint::tell_administrators; break;
    case Cause::node_memory: advise_on_node(advice, *kill, allocation); break;
    case Cause::numa_memory: advice.hint = Hint::memory_binding; break;
    case Cause::undetermined: break;
    }
    // How the job came by its request matters only where another would help.
    advice.request_is_default = advice.request_is_default && advice.basis;
    if (!advice.next_size && !advice.ceiling) advice.basis.reset();
    return advice;
}

} // namespace oomwhy
