// The step's and the job's counters, from which the plugin alone can tell the cause of a kill.
#pragma once

#include "cgroup/memory.h"
#include "messages/messages.h"

namespace oomwhy {

class StepCounters {
public:
    // Takes the baseline. `membership` is a task's /proc/PID/cgroup.
    StepCounters(const Reading<std::string>& membership, const Reading<std::string>& mountinfo);

    // The error is ENOTSUP where the step has no memory cgroup.
    Reading<std::uint64_t> read_kills() const;
    // Only after a kill, and best outside the full cgroup: it loads libcgroup.
    CountedKills read_cause(std::uint64_t kills) const;

private:
    Reading<StepCgroups> paths_;
    CgroupMount mount_;
    Reading<std::uint64_t> kills_, step_ooms_, job_ooms_; // At the start.
};

std::string report_without_watcher(const StepIdentity& where, const CountedKills& kills);

} // namespace oomwhy
