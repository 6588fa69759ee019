// The caller's past runs and the site's settings, kept so that a thousand submissions are not a thousand queries.
#pragma once

#include "submitting/cache_directory.h"
#include "submitting/past_runs.h"
#include "submitting/site_facts.h"

namespace oomwhy {

// The last attempt to bring the cache up to date from this host. Its times are by the wall clock.
struct Refresh {
    Time began{};
    std::optional<Time> answered = {}; // With the runs, or with a failure.
    bool has_ended = false;
    std::string failure = {};
    std::optional<SiteFacts> site = {}; // An earlier attempt's, if this one has not come so far.
    Time site_read{};
    TokenBucket queries{120, Time(10'000)};

    auto fields() { return std::tie(began, answered, has_ended, failure, site, site_read, queries); }
};

// Whether a submission at `now`, which follows one at `last_use`, may go by this.
bool is_recent_enough(const Refresh& refresh, Time last_use, Time now);

class HistoryCache {
public:
    // Throws if there can be no cache.
    HistoryCache();

    // Has a process of its own ask Slurm if that is due. That may outlive the deadline, and serve a later submission.
    // A group's runs, or why they are not known.
    Reading<std::vector<PastRun>> runs_of(const std::string& group, Time deadline);
    // From here on, only after `runs_of`.
    const std::optional<SiteFacts>& site() const { return refresh_.site; }

    // What the controller has said since the last refresh, or says now.
    template <typename Value> Value from_controller(const std::string& name, const std::function<Value()>& load) const {
        return directory_.remembered(host_ + '.' + name, refresh_.began, load);
    }
    // The same for what seldom changes.
    template <typename Value> Value of_last_minutes(const std::string& name, const std::function<Value()>& load) const {
        return directory_.remembered(host_ + '.' + name, wall_clock_now() - Time(300'000), load);
    }

    // For a workflow tool that retries: when a sample was last submitted with less than it asked for.
    std::optional<std::time_t> lowered_at(std::uint64_t sample) const;
    void note_lowered(std::uint64_t sample) const;

private:
    Reading<std::vector<PastRun>> wait_for_runs(const std::string& group, Time last_use, Time deadline);
    std::string cluster_file(const std::string& name) const;
    std::string file_of(std::size_t number) const;
    std::optional<GroupRuns> read_file_of(const std::string& group) const;
    void start_refresh(const Descriptor& lock, const std::string& group, bool follows_pause);
    void refresh(const std::string& group, bool follows_pause);
    Descriptor lock_cluster() const;
    void read_accounting(const std::string& group);
    void add_steps(const SlurmConfig& config, const std::string& group);

    CacheDirectory directory_;
    std::string host_;
    Refresh refresh_;
};

} // namespace oomwhy
