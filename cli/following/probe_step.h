// A step in a running job, with a probe on each node.
#pragma once

#include "following/probe.h"
#include "slurm/program.h"

namespace oomwhy {

// The probes end when their stdin does, so none outlives this process, however that ends.
class ProbeStep {
public:
    ProbeStep(std::uint32_t raw_id, std::uint64_t node_count);
    ProbeStep(const ProbeStep&) = delete;
    ProbeStep& operator=(const ProbeStep&) = delete;
    ~ProbeStep();

    // Every node's use. After a failure the step is of no further use.
    Reading<std::vector<MemoryUse>> ask();

private:
    std::uint64_t node_count_;
    Program srun_;
    std::string received_;
};

} // namespace oomwhy
