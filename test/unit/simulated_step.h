// A step, its cgroup and the controller, reduced to what Pacing sees of them.
#pragma once

#include "watch/pacing.h"

#include <map>

namespace oomwhy::test {

struct Scenario {
    Pacing::Setup setup;
    Bytes limit = Bytes::mib(100);
    std::map<Time, Bytes> usage; // Joined by straight lines.
    std::vector<Time> kills, kills_nearby, limit_touches;
    Time end{60'000};
    Time call_time{50};
    Time victim_lingers{};
    Time look_delay{};
    bool job_takes_freed_room = false;
    bool output_is_blocked = false;
};

struct Trace {
    std::vector<std::pair<Time, Pacing::Action>> actions;
    std::vector<Time> updates;
    std::size_t wakes = 0;
    Time finished{};
    // No call without room, each kill explained once, the step's end held at most 5 s.
    std::vector<std::string> broken_promises;

    std::vector<Time> times_of(Pacing::Action action) const;
};

Trace simulate(const Scenario& scenario);

} // namespace oomwhy::test
