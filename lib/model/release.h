// What differs between Slurm's releases at run time. What differs in their headers is in the caller's releases.h.
#pragma once

#include <tuple>

namespace oomwhy {

struct SlurmRelease {
    int year = 0;
    int month = 0;
    int patch = 0;

    bool at_least(int other_year, int other_month, int other_patch = 0) const {
        return std::tie(year, month, patch) >= std::tie(other_year, other_month, other_patch);
    }
    bool operator==(const SlurmRelease& other) const { return year == other.year && month == other.month; }

    // Before 21.08 the node works its share out for itself, and can get it wrong (Slurm's ticket 11148).
    bool tells_node_its_share() const { return at_least(21, 8); }
    bool doubles_limits() const { return at_least(20, 11) && !at_least(20, 11, 6); }
    bool can_lower_limits() const { return at_least(26, 5); }
    bool has_cgroup_v2() const { return at_least(22, 5); }
    // These write memory plus swap where v2 expects swap alone.
    bool inflates_v2_swap() const { return has_cgroup_v2() && !at_least(23, 2, 6); }
    // Before this, a step with --overlap still holds up the job's others.

    // What jobacct_gather/cgroup measures, for sstat and MaxRSS.
    bool measures_first_node_only() const { return at_least(22, 5) && !at_least(23, 11, 1); } // Ticket 18247.
    bool counts_v2_huge_pages_twice() const { return has_cgroup_v2() && !at_least(23, 2, 6); }
    bool counts_v2_file_cache() const { return at_least(23, 11); }
    bool can_leave_out_file_cache() const { return at_least(25, 11); }
    bool stores_v1_peak() const { return at_least(24, 11); }
    bool stores_v2_peak() const { return at_least(24, 11) && (!at_least(25, 11, 1) || at_least(25, 11, 4)); }
};

} // namespace oomwhy
