// A run's memory in the terms of each of sbatch's options: on its fullest node, or for one CPU or GPU. It does no I/O.
#pragma once

#include "jobs/job.h"

namespace oomwhy {

// The extern step is on every node, and holds no more than this unless someone has logged in there.
constexpr Bytes empty_extern_step = Bytes::mib(8);

// Slurm 20.11 writes ReqMem as "400Mc" for each CPU, or "400Mn" for each node.
std::optional<MemoryRequest> request_in_req_mem(std::string_view text);
// The largest sum over steps that ran at once. Nothing if there is no step, or `held_by` does not know of one.
std::optional<Bytes> most_at_once(const Run& run, const std::function<std::optional<Bytes>(const StepRow&)>& held_by);

class RunShape {
public:
    using Per = MemoryRequest::Per;

    RunShape(const Job& job, const Run& run);

    std::optional<Bytes> had(Per per) const;
    // Slurm does not keep how a step's tasks were spread, so this takes as many as one node can have had.
    std::optional<Bytes> max_rss(Per per) const;
    // Whether a sampled MaxRSS says anything: a short step may have been missed altogether.
    bool has_enough_samples() const;
    // A size that was found on a node that had `node_memory`.
    std::optional<Bytes> from_node(Bytes size, Per per, std::optional<Bytes> node_memory = {}) const;
    // A request that is to give it more than it had.
    std::optional<Bytes> from_request(const MemoryRequest& request, Per per) const;
    std::uint64_t shares_on_node(Per per) const;
    // What its owner had asked for on each node, if oomwhy has given it something else.
    std::optional<Bytes> owners_request() const;

private:
    // The CPUs or GPUs by which Slurm multiplied its request.
    std::optional<std::uint64_t> shares(Per per) const;
    std::optional<std::uint64_t> shares_by_accounting(Per per) const;
    std::optional<std::uint64_t> times_in_memory(Bytes size) const;
    std::uint64_t most_cpus_on_node() const;
    Bytes on_fullest_node(Bytes total) const { return total * most_cpus_on_node() / cpus_.value_or(1); }

    const Job& job_;
    const Run& run_;
    std::uint64_t nodes_;
    std::optional<std::uint64_t> cpus_;
    Bytes memory_; // Of all its nodes.
};

} // namespace oomwhy
