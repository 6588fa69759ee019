#include "policy/audit.h"

#include "base/format.h"

#include <algorithm>

namespace oomwhy {
namespace {

// Slurm lists percentages to one decimal, and the kernel rounds down to a page.
Bytes tolerance(Bytes allocated) {
    return allocated.percent(0.06) + Bytes::kib(64);
}

bool about_equal(Bytes a, Bytes b, Bytes allocated) {
    return std::max(a, b) - std::min(a, b) <= tolerance(allocated);
}

// The setting of cgroup.conf that turns `allocated` into `limit`, if any does.
std::optional<std::string> site_reason(Bytes limit, Bytes allocated, const SiteSettings& site,
                                       const Reading<Bytes>& node_ram) {
    if (!site.constrain_ram && !site.constrain_swap) return std::nullopt;
    // With ConstrainSwapSpace alone, the swap allowance is part of the memory limit.
    const Bytes ram = site.constrain_ram ? allocated.percent(site.allowed_ram_percent) : allocated;
    const Bytes swap = site.constrain_ram ? Bytes() : allocated.percent(site.allowed_swap_percent);
    const Bytes expected = std::max(ram, site.min_ram) + swap;
    if (about_equal(limit, expected, allocated)) {
        if (ram < site.min_ram) return "and raised to MinRAMSpace=" + slurm_size(site.min_ram);
        return site.constrain_ram ? format("x AllowedRAMSpace={:g}%", site.allowed_ram_percent)
                                  : format("plus AllowedSwapSpace={:g}%", site.allowed_swap_percent);
    }
    // The cap is a share of the hardware or of RealMemory, which only slurmstepd knows and is at least the allocation.
    if (limit > expected) return std::nullopt;
    const Bytes hardware_cap = node_ram ? node_ram->percent(site.max_ram_percent) : limit;
    const bool by_hardware = about_equal(limit, hardware_cap + swap, hardware_cap + Bytes::gib(2));
    if (!by_hardware && limit + tolerance(allocated) < allocated.percent(site.max_ram_percent)) return std::nullopt;
    return format("and probably capped at MaxRAMPercent={:g}% of the node", site.max_ram_percent);
}

Audit compare(const Reading<Bytes>& limit, const Reading<Bytes>& limit_at_start, const Reading<Bytes>& allocated,
              const Allocation& allocation) {
    Audit audit;
    audit.limit = limit.optional();
    audit.allocated = allocated.optional();
    const auto conclude = [&audit](AuditResult result, std::string reason = {}) {
        audit.result = result;
        audit.reason = std::move(reason);
        return audit;
    };
    if (!limit) return conclude(AuditResult::not_checked, limit.failure().text());
    if (limit_at_start && *limit_at_start != *limit) audit.limit_at_start = *limit_at_start;
    if (limit->is_unlimited()) {
        // From 21.08 a job that was given all of the node is told its size.
        audit.memory_is_allocated = audit.allocated != Bytes() || !allocation.release.tells_node_its_share();
        if (!audit.memory_is_allocated) audit.allocated.reset();
        return conclude(AuditResult::not_enforced);
    }
    if (!allocated) return conclude(AuditResult::not_checked, allocated.failure().text());
    if (about_equal(*limit, *allocated, *allocated)) return conclude(AuditResult::as_allocated);
    if (!audit.limit_at_start && *allocated == Bytes()) return conclude(AuditResult::as_allocated);
    if (!allocation.site) return conclude(AuditResult::not_checked, allocation.site.failure().text());
    if (!audit.limit_at_start) {
        const auto reason = site_reason(*limit, *allocated, *allocation.site, allocation.node_ram);
        if (reason) return conclude(AuditResult::set_by_site, *reason);
    } else if (*limit < *limit_at_start && allocation.release.can_lower_limits()) {
        return conclude(AuditResult::not_checked, "Slurm may have lowered the allocation too");
    }
    return conclude(AuditResult::mismatch);
}

} // namespace

// AllocTRES is never divided by the number of nodes: their shares can be uneven.
Reading<Bytes> job_share(const Allocation& allocation) {
    if (allocation.job && *allocation.job == Bytes()) return allocation.job;
    if (allocation.controller && allocation.controller->memory) {
        const JobInfo& record = *allocation.controller;
        if (record.node_count == 1) return *record.memory;
        if (record.request && record.request->per == MemoryRequest::Per::node &&
            record.request->size * record.node_count == *record.memory) {
            return record.request->size;
        }
        if (allocation.job && *allocation.job > *record.memory + tolerance(*record.memory)) return *record.memory;
    }
    if (allocation.release.tells_node_its_share()) return allocation.job;
    return allocation.controller ? Failure{"Slurm before 21.08", "no record of each node's share"}
                                 : allocation.controller.failure();
}

Audit audit_job(const Reading<Bytes>& limit, const Reading<Bytes>& limit_at_start, const Allocation& allocation) {
    Audit audit = compare(limit, limit_at_start, job_share(allocation), allocation);
    if (allocation.controller) {
        audit.alloc_tres = allocation.controller->memory;
        audit.node_count = allocation.controller->node_count;
    }
    return audit;
}

Audit audit_step(const Reading<Bytes>& limit, const Reading<Bytes>& limit_at_start, const Allocation& allocation) {
    // A node that has the job's share wrong has worked out the step's in the same way.
    const bool doubtful =
        !allocation.release.tells_node_its_share() && job_share(allocation).optional() != allocation.job.optional();
    return compare(limit, limit_at_start,
                   doubtful ? Failure{"Slurm before 21.08", "no record of each step's share"} : allocation.step,
                   allocation);
}

std::optional<SwapAudit> audit_swap(const CgroupMemory& memory, const Audit& audit, const Allocation& allocation) {
    if (!allocation.node_swap || *allocation.node_swap == Bytes() || !memory.limit) return std::nullopt;
    const bool unaccounted = !memory.swap_limit && memory.swap_limit.failure().error == ENOENT;
    if (!unaccounted && (!memory.swap_limit || *memory.swap_limit == Bytes())) return std::nullopt;

    SwapAudit swap;
    swap.allowed = unaccounted ? Bytes::unlimited() : *memory.swap_limit;
    if (!allocation.site || !allocation.site->constrain_swap) return swap;
    swap.site_percent = allocation.site->allowed_swap_percent;
    if (unaccounted || !audit.allocated || *audit.allocated == Bytes() || audit.limit_at_start) return swap;
    const Bytes expected = audit.allocated->percent(*swap.site_percent);
    swap.excessive = swap.allowed > expected + tolerance(*audit.allocated);
    swap.known_fault = swap.excessive && allocation.release.inflates_v2_swap() &&
                       about_equal(swap.allowed, *memory.limit + expected, *audit.allocated);
    return swap;
}

} // namespace oomwhy
