// The most and the least that a job can ask for, as far as a login node can tell. Both err on the safe side: past them,
// sbatch refuses the job or it waits for ever.
#pragma once

#include "submitting/history_cache.h"
#include "submitting/own_request.h"

namespace oomwhy {

// Of a QOS, or of the association of a user or an account. Memory is for one node or for the whole job.
struct AccountedLimits {
    std::string qos = {}, account = {}, parent = {};
    bool is_users = false, is_default = false;
    Bytes on_node = Bytes::unlimited(), in_all = Bytes::unlimited();
    bool has_other_limit = false; // On billing or on TRES-minutes, which more memory may reach.
    Bytes least_in_all = {};      // Unlimited if there is a least billing.

    auto fields() {
        return std::tie(qos, account, parent, is_users, is_default, on_node, in_all, has_other_limit, least_in_all);
    }
};
// What `scontrol --oneliner show assoc_mgr` prints.
std::vector<AccountedLimits> parse_accounted_limits(std::string_view listing);
// The user's, for a job that names none. Empty if Slurm does not say.
std::string default_account(const std::vector<AccountedLimits>& all);
// Those of the named QOS, and of the user's accounts and all above them. An empty list of accounts stands for any.
AccountedLimits lowest_limits(const std::vector<AccountedLimits>& all, std::string_view qos, std::string_view accounts);

// In the option `per`. `proven` is the most that an earlier run has had in the job's partition. It asks Slurm only what
// matters for `wanted`, and throws if that fails.
Bytes find_submission_ceiling(const SbatchCall& call, const HistoryCache& cache, MemoryRequest wanted, Bytes proven);
// Likewise, and at most `own`.
Bytes find_submission_floor(const SbatchCall& call, const HistoryCache& cache, const MemoryRequest& own);

} // namespace oomwhy
