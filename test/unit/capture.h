// Real kills, as test/cluster/capture_fixtures.py recorded them in the guests.
#pragma once

#include "cgroup/layout.h"
#include "model/code.h"
#include "support.h"

namespace oomwhy::test {

struct Capture {
    std::string name;           // "linux-6.12-v2/job-limit.tmpfs"
    std::optional<Cause> cause; // None for a healthy job.
    Membership member;
    StepCgroups cgroups;
    Files before, after;
    Files notifications; // On v1, by cgroup.
    std::vector<std::string> records;
};

const std::vector<Capture>& captures();
const Capture& capture_named(std::string_view name);

} // namespace oomwhy::test
