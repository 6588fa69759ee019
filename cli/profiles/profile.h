// One run's profile on all of its nodes: from its files, or from a job's record.
#pragma once

#include "base/reading.h"
#include "model/record.h"
#include "policy/stages.h"

namespace oomwhy {

struct Profile {
    std::vector<NodeProfile> nodes; // Each has samples. In the order of their names.
    std::uint32_t run = 0;
    std::vector<std::uint32_t> other_runs = {};
    std::vector<std::string> problems = {}; // What could not be read.
    // If it is made from this, it is coarse, and its times are counted from its start.
    std::optional<Record> record = {};

    bool has_unended_step() const;
};

// `path` is a job's directory, or one file in it. Without `run`, the last. With `node`, only that one's file.
// It fails if there are no such files. If none of them has a sample, there are no nodes, and `problems` says why.
Reading<Profile> read_profile(const std::string& path, std::optional<std::uint32_t> run = {},
                              const std::string& node = {});
// Nothing if the record has no curve.
std::optional<Profile> profile_of_record(const Record& record, const std::string& job_name);

// All that is shown of a profile that has nodes, whatever its form.
struct ProfileOverview {
    explicit ProfileOverview(const Profile& whole);

    const Profile& profile;
    Time start{}, end{};
    std::vector<const NodeProfile*> by_peak; // The largest first.
    ProfileSample peak;
    std::vector<Stage> stages;
    std::optional<Saving> saving;

    const NodeProfile& fullest() const { return *by_peak[0]; }
    // Only a record has a peak that its curve lacks. That has no time.
    bool peak_is_drawn() const { return peak.need() == fullest().peak()->need(); }
    // What the top of a chart stands for: the limit, unless that would flatten the curve.
    Bytes chart_top() const;
    // As many as a reader can take in.
    std::vector<Stage> shown_stages(std::size_t most) const;
    // The first kills on any node, each with its node.
    std::vector<std::pair<const ProfileKill*, const NodeProfile*>> first_kills(std::size_t most) const;
};

} // namespace oomwhy
