// Where a job's memory went, and the lines in which that is stored. docs/reference/formats.md explains each key.
#pragma once

#include "base/bytes.h"
#include "base/timing.h"
#include "model/code.h"

#include <string>
#include <tuple>
#include <vector>

namespace oomwhy {

constexpr std::uint64_t profile_version = 1;

// All times are counted from 1970, so that nodes can be compared.

// A step's processes of one name.
struct ProgramUse {
    std::string name; // "python3 train.py"
    std::string step;
    std::uint64_t count = 1;
    Bytes total; // Without shared memory. A page that a parent and its children have in common counts in each.
};

struct ProfileSample {
    Time time{};
    Bytes used; // Without file cache, and with `shared`.
    Bytes shared = {}, swap = {};
    std::vector<ProgramUse> programs = {}; // The largest first.
    bool is_between_samples = false;       // A peak that only the kernel saw, at about this time.

    Bytes need() const { return used + swap; }
};

struct ProfileStep {
    std::string name;
    Time start{};
    std::optional<Time> end = {};
    std::optional<Bytes> peak = {}; // Its own, once it has ended.
    // These two only if its limit is below the job's.
    std::optional<Bytes> limit = {};
    std::vector<ProfileSample> samples = {};

    bool is_script() const { return name == "batch" || name == "interactive"; }
};

struct ProfileMark {
    Time time{};
    std::string text; // Empty where a mark was cleared.
    std::string step;
};

struct ProfileKill {
    Time time{};
    Cause cause = Cause::undetermined;
    std::string victim; // Empty if it is not known.
    std::string step;

    auto fields() { return std::tie(time, cause, victim, step); }
};

struct ProfileLimit {
    Time time{};
    Bytes size;
};

struct ProfileHeader {
    std::uint32_t job = 0, run = 0, node_count = 1;
    std::string job_name, node;
};

// One run of a job on one node, which is one file. Each list is in order of time.
struct NodeProfile {
    ProfileHeader header;
    std::vector<ProfileSample> samples;
    std::vector<ProfileLimit> limits;
    std::vector<ProfileStep> steps;
    std::vector<ProfileMark> marks;
    std::vector<ProfileKill> kills;

    // Null if there are no samples.
    const ProfileSample* peak() const;
    std::optional<Bytes> limit_at(Time time) const;
    bool has_unended_step() const;
};

// Each line ends in a newline.
std::string encode_profile_header(const ProfileHeader& header);
std::string encode_profile_entries(const NodeProfile& profile);

struct DecodedProfile {
    NodeProfile profile;
    std::optional<std::uint64_t> version; // None without a header.
    std::size_t damaged_lines = 0;
    bool ends_within_line = false;
};
// Keys and lines that this release does not know are passed over.
DecodedProfile decode_profile(std::string_view text);

// "oomwhy-4242", and in it "n17.run0.jsonl".
std::string profile_directory_name(std::uint32_t job);
std::string profile_file_name(const ProfileHeader& header);
std::optional<std::uint32_t> run_of_profile_file(std::string_view name);

} // namespace oomwhy
