// One look at a watched job.
#pragma once

#include "base/json.h"
#include "jobs/current_use.h"
#include "policy/history.h"
#include "profiles/profile.h"

namespace oomwhy {

struct WatchedUse {
    MemoryUse use;
    Growth growth;
    NodeProfile history; // It has samples.
    std::vector<Stage> stages = {};
    bool is_pinned = false; // To the limit, perhaps by file cache. It then has no trend.

    std::optional<std::chrono::seconds> time_to_limit() const {
        return use.limit ? growth.time_to_fill(*use.limit - use.used) : std::nullopt;
    }
};
inline bool is_fuller(const WatchedUse& one, const WatchedUse& other) {
    return one.use.fullness() > other.use.fullness();
}
WatchedUse watched_use(const MemoryUse& use, std::vector<ProfileSample> samples);
// Of the nodes that are still being written: the job, and each step that has a tighter limit.
std::vector<WatchedUse> uses_in_profile(const Profile& profile, Time now);

struct View {
    std::string job, name; // "5_3"
    std::time_t time = 0;
    std::optional<RunState> state;
    std::string reason; // Why it is pending.
    std::optional<std::chrono::seconds> time_left;
    std::vector<WatchedUse> uses;
    std::string problem;               // Why a job that runs has none.
    std::optional<SstatFigure> figure; // None if they are from a profile.
    std::string profile_place, why_no_profile;

    bool may_count_cache() const { return figure == SstatFigure::with_cache || figure == SstatFigure::unknown; }
    // Null if there are no uses.
    const WatchedUse* fullest() const;
};

JsonObject view_json(const View& view);

} // namespace oomwhy
