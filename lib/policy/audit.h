// A cgroup's limit against the memory that was allocated.
#pragma once

#include "model/incident.h"

namespace oomwhy {

// The job's allocation on this node.
Reading<Bytes> job_share(const Allocation& allocation);

Audit audit_job(const Reading<Bytes>& limit, const Reading<Bytes>& limit_at_start, const Allocation& allocation);
Audit audit_step(const Reading<Bytes>& limit, const Reading<Bytes>& limit_at_start, const Allocation& allocation);

// Nothing if the job could use no swap, or that is unknown.
std::optional<SwapAudit> audit_swap(const CgroupMemory& memory, const Audit& audit, const Allocation& allocation);

} // namespace oomwhy
