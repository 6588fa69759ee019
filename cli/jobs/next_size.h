// The request for the next run of some jobs, by the sizing policy. It does no I/O.
#pragma once

#include "jobs/job.h"
#include "policy/sizing.h"

namespace oomwhy {

// What one run shows of its need.
struct RunEvidence {
    // Where a size after a kill is from: the run's report; the guess of a hint; what it had, since more is no cure; or
    // a little more than that, since a later run has completed.
    enum class Source { report, guess, no_cure, outgrown };

    RunNeed need;
    Source source = Source::report;
    JobId id;
    std::uint64_t shares = 1; // The CPUs or GPUs of a node, where the sizes are for one of them.
    std::optional<std::time_t> start, end;
    bool is_sites_fault = false; // A kill that says nothing of its need.
    bool is_to_be_rerun = false;

    auto fields() { return std::tie(need, source, id, shares, start, end, is_sites_fault, is_to_be_rerun); }
};

struct NextSize {
    MemoryRequest request;
    Sizing sizing;
    RunEvidence deciding;
    std::size_t runs_left_out = 0; // They have only a MaxRSS, and a run with a true peak had one as large.
};

class SizeEvidence {
public:
    explicit SizeEvidence(MemoryRequest::Per per, std::vector<RunEvidence> runs = {})
        : per_(per), runs_(std::move(runs)) {}

    // A kill of a job that is to be rerun is never left out as an outlier.
    void add(const Job& job, bool is_to_be_rerun = false);
    // Nothing unless some run completed or was short of memory.
    std::optional<NextSize> next_size(std::optional<Bytes> input = {}) const;
    // One for each input, or else none.
    std::vector<NextSize> next_sizes(const std::vector<std::optional<Bytes>>& inputs) const;
    const std::vector<RunEvidence>& runs() const { return runs_; }

private:
    MemoryRequest::Per per_;
    std::vector<RunEvidence> runs_;
};

} // namespace oomwhy
