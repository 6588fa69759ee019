// What a call of sbatch asks for, as its owner wrote it. It does no I/O.
#pragma once

#include "model/job_id.h"
#include "submitting/sbatch_call.h"
#include "submitting/site_facts.h"

namespace oomwhy {

struct Layout {
    std::uint64_t cpus = 1, nodes = 1, gpus = 0;
    std::string other_options = {}; // A digest of the rarer ones that change those.

    // "4c1n2g"
    std::string text() const;
    // How many times a node gets a request.
    std::uint64_t shares(MemoryRequest::Per per) const;
};
Layout layout_of(const SbatchCall& call);

// Empty unless it is an array.
Indices tasks_of(const SbatchCall& call);

// Each of these gives a reason, in words that follow "since".

// For a job that oomwhy cannot follow at all: its variables may not reach the node, or not its owner's.
std::optional<std::string> reason_to_stay_out(const SbatchCall& call);
// From the command line, a variable or the script. Nothing if there is none. A failure has the reason to leave it.
Reading<std::optional<MemoryRequest>> written_request(const SbatchCall& call);
// That, or else the site's default.
Reading<MemoryRequest> own_request(const SbatchCall& call, const SiteFacts& site);
// What the call alone tells against a smaller request.
std::optional<std::string> reason_not_to_lower(const SbatchCall& call, const Settings& choices, const SiteFacts& site);

// Those that the job names, or else the default one. Empty if the site lacks any of them.
std::vector<PartitionFacts> partitions_of(const SbatchCall& call, const SiteFacts& site);

} // namespace oomwhy
