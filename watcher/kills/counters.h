// The counters that prove a kill and tell whose limit was reached.
#pragma once

#include "base/file.h"
#include "model/evidence.h"

#include <map>

namespace oomwhy {

// The kills in a cgroup and below it since this was made.
class KillCounter {
public:
    KillCounter(const CgroupSource& source, std::string top);

    // Takes time in proportion to the number of cgroups, unless the top one counts for all.
    Reading<std::uint64_t> total();
    // Whether one cgroup, or the top one, has kills that `total` has not yet given. Takes constant time.
    bool has_risen(const std::string& cgroup) const;

private:
    Reading<std::uint64_t> read(const std::string& cgroup) const;
    std::optional<Failure> update();

    const CgroupSource& source_;
    std::string top_;
    std::map<std::string, std::uint64_t> seen_; // Kept for removed cgroups too, so that the total never falls.
    std::optional<Failure> no_baseline_;
    std::uint64_t total_ = 0;
};

// Running totals of OOM events, of which only differences mean anything.
class OomCounter {
public:
    OomCounter(const CgroupSource& source, StepCgroups cgroups);

    OomCounts totals();

    // v1 has no such counters, only notifications. Readable when there is one; -1 on v2.
    int notification_descriptor() const;
    // Adds up the notifications, and says whether there were any. Does not allocate.
    bool take_notifications();

private:
    struct Subscription {
        Reading<Descriptor> notifier;
        std::uint64_t count = 0;
    };

    OomCounts v1_totals();
    OomCounts v2_totals() const;

    const CgroupSource& source_;
    StepCgroups cgroups_;
    std::array<Subscription, 3> subscriptions_; // The step, the job, and the job's parent.
};

OomCounts rise_between(const OomCounts& before, const OomCounts& after);

} // namespace oomwhy
