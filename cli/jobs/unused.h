// The memory that runs held and did not use, added up. It does no I/O.
#pragma once

#include "jobs/next_size.h"

namespace oomwhy {

inline double in_gb_hours(std::uint64_t mib_seconds) {
    return static_cast<double>(mib_seconds) / 1024 / 3600;
}

// What a run's figure of its use is.
enum class UseBasis { peak, with_cache, sampled, unknown };
constexpr Names<UseBasis, 4> use_basis_names = {{"peak", "with-cache", "sampled", "unknown"}};

struct RunUse {
    UseBasis basis = UseBasis::unknown;
    bool has_several_nodes = false;
    Bytes had;                 // On each node.
    std::optional<Bytes> used; // On the fullest. Nothing if that is unknown, or if the run was short of memory.
    std::uint64_t node_seconds = 0;
    std::uint64_t held_mib_seconds = 0, unused_mib_seconds = 0; // Of all its nodes.
    std::uint64_t core_seconds = 0;
    std::time_t end = 0;
    bool is_lost = false;                // It was short of memory, and did not complete.
    std::optional<Bytes> owners_request; // If oomwhy chose its size.
};

// Of each of the job's runs that started, has ended, and had memory of its own.
std::vector<RunUse> uses_of(const Job& job);

struct UseTotals {
    std::array<std::uint64_t, 4> runs_by_basis{};
    bool has_several_nodes = false; // In some run, whose other nodes may have used less than its fullest.
    std::uint64_t held_mib_seconds = 0, unused_mib_seconds = 0;
    std::uint64_t lost_runs = 0, lost_mib_seconds = 0, lost_core_seconds = 0;
    std::uint64_t sized_runs = 0;        // Those whose size oomwhy chose.
    std::int64_t spared_mib_seconds = 0; // By its smaller requests, less what the runs held that those cost.

    void add(const RunUse& use);
    void add(const UseTotals& other);
    std::uint64_t runs() const;
    std::uint64_t runs_with(UseBasis basis) const { return runs_by_basis[static_cast<std::size_t>(basis)]; }
};

// How a figure relates to the truth.
enum class Bound { exact, at_least, at_most, about, unknown };
constexpr Names<Bound, 5> bound_names = {{"exact", "at least", "at most", "about", "unknown"}};
Bound bound_of_unused(const UseTotals& totals);
// Nothing if no run's use is known.
std::optional<std::uint64_t> known_unused(const UseTotals& totals);

struct Spread {
    Bytes least, median, most;
};
// Of sizes that are not none.
Spread spread_of(std::vector<Bytes> sizes);

// The runs of one user's jobs of one name, which one request can serve. Its sizes are for one node.
struct Work {
    Bytes asked;           // By the owner, for the last job. A retry's size is oomwhy's own.
    bool is_sized = false; // By oomwhy, in the last job. Its owner then has nothing to change.
    UseTotals totals;
    std::vector<RunUse> uses;
    SizeEvidence evidence{MemoryRequest::Per::node};

    void add(const Job& job);
};

// The parts of a heterogeneous job share a name, and not a size.
std::string name_of_work(const Job& job);

struct Waste {
    std::optional<NextSize> next;
    bool only_repeats_request = false; // Nothing was measured that could lower it.
    std::optional<Spread> peaks = {};
    Bound peak_bound = Bound::unknown;
    std::uint64_t saved_mib_seconds = 0; // If the runs had had the next size.

    // Nothing unless the runs show what to ask for.
    std::optional<Bytes> request() const {
        return next && !only_repeats_request ? std::optional(next->request.size) : std::nullopt;
    }
};
Waste waste_of(const Work& work);

} // namespace oomwhy
