// Keeps a profile small, and its writes few, without losing a peak.
#pragma once

#include "model/profile.h"
#include "policy/history.h"

namespace oomwhy {

// The largest that one node's file gets.
std::size_t most_profile_bytes(std::uint32_t node_count);

// Keeps the first and the last sample, and the largest and the smallest in each of `spans` equal spans of time. Each of
// `boundaries`, which are in order, divides a span.
std::vector<ProfileSample> thinned_samples(const std::vector<ProfileSample>& samples, std::size_t spans,
                                           const std::vector<Time>& boundaries = {});
// Its whole file, in at most `most_bytes` if any thinning can reach that. The largest stages keep their names and
// peaks.
std::string thinned_profile_text(const NodeProfile& profile, std::size_t most_bytes);
// What a file is to hold in place of `text`, when `added` would make it too large. Half of it is then free again.
std::string compacted_profile(const ProfileHeader& header, const std::string& text, const std::string& added);

// When to sample, and when what has gathered is worth a write.
class ProfilePace {
public:
    ProfilePace(Time start, std::uint32_t node_count) : start_(start), node_count_(node_count) {}

    Time sample_interval(Time now) const;
    bool should_write(const NodeProfile& gathered, Time now) const;
    // Leaves out samples that add nothing, and as many more as a wide job must.
    std::string take_lines(NodeProfile& gathered, Time now);

    // A file that has had no write for longer is no longer being written.
    static Time longest_silence(std::uint32_t node_count);

private:
    Time start_;
    std::uint32_t node_count_;
    std::optional<Time> last_write_;
    std::optional<ProfileSample> last_written_;
};

// The size in each of `count` equal spans from `start` to `end`: its largest sample, or else the line between the two
// nearest. Zero before the first sample and after the last.
std::vector<Bytes> sample_columns(const std::vector<ProfileSample>& samples, Time start, Time end, std::size_t count);
// For a record. Nothing if there is no size at all.
std::optional<Curve> curve_of(const History& history, Time end, std::optional<Bytes> size_at_end = {});

} // namespace oomwhy
