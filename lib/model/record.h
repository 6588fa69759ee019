// What a job's comment keeps of a run, and its keys. docs/reference/formats.md explains each.
#pragma once

#include "model/incident.h"
#include "model/size_plan.h"

namespace oomwhy {

// Without file cache, and with what was in swap.
struct Peak {
    Bytes size;
    bool is_sampled = false; // A spike of several processes may then have been missed. Otherwise it is the kernel's.
};

// Of a run that had no trouble: the largest peak on any of its nodes.
struct NodePeak {
    StepIdentity where;
    Peak peak;
    std::optional<Bytes> allocated; // On that node.
    std::optional<Curve> curve = {};
    std::string top = {}; // The name of the largest process, at the largest sample.
};

struct Record {
    std::variant<Incident, NodePeak> subject;    // An incident that has a cause.
    std::uint32_t run = 0;                       // How often the job had been requeued.
    std::optional<Bytes> retry = {};             // The request with which the job was run again.
    std::string stuck = {};                      // Slurm's reason, if that could not start.
    std::optional<std::uint32_t> lost_task = {}; // The step went on without it.
    bool is_tag_alone = false;                   // A full comment has left only its cause.
    SizeKeys size_keys = {};

    const Incident* incident() const { return std::get_if<Incident>(&subject); }
    const NodePeak* peak() const { return std::get_if<NodePeak>(&subject); }
    std::optional<Cause> cause() const { return peak() != nullptr ? std::nullopt : cause_of(incident()->finding); }
    const std::optional<Curve>& curve() const {
        return peak() != nullptr ? peak()->curve : full_limit_of(incident()->finding)->curve;
    }
    const StepIdentity& where() const { return peak() != nullptr ? peak()->where : incident()->where; }
};

// "[oomwhy job-limit] job reached its 8G limit; node=n17 step=0 proc=python3 job=4242"
// It shrinks to `most` bytes, down to the tag. Empty if even that does not fit.
std::string encode_record(const Record& record, std::size_t most = std::string::npos);
// Whether a comment would keep the same of both.
inline bool are_alike(const Record& one, const Record& other) {
    return encode_record(one) == encode_record(other);
}

// A record's text, taken apart.
struct RecordText {
    std::optional<Cause> cause; // None for a peak.
    std::vector<std::pair<std::string_view, std::string_view>> keys;
};
// Keys that this release does not know are passed over.
Record decode_record(const RecordText& text);
bool is_record_key(std::string_view key);

} // namespace oomwhy
