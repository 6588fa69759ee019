// The calls that all of a node's watchers may make together. Root is exempt from Slurm's own rate limit.
#pragma once

#include "calls/calls.h"

namespace oomwhy {

class Budget {
public:
    static constexpr Time::rep burst = 150;
    // For 256 jobs that start and end together. Each has cost the controller as much in being started.
    static constexpr Time::rep burst_of_retries = 2048;
    static constexpr Time interval{50};
    static constexpr Time slow_call{3000};
    // After `back_off`, any call may be made again within this time.
    static constexpr Time longest_pause{5000};

    // When `count` calls may be made. Ceilings leave a third of the burst to records.
    Time next(Time now, Urgency urgency, Time::rep count = 1) const {
        return (urgency == Urgency::retry ? retries_ : others_)
            .next(now, count - 1 + (urgency == Urgency::ceiling ? burst / 3 : 0));
    }
    void spend(Time now, Urgency urgency, Time::rep count = 1) {
        (urgency == Urgency::retry ? retries_ : others_).spend(now, count);
    }
    // After a call that was slow or got no answer: nothing but a retry has a burst.
    void back_off(Time now) { others_.spend(now, burst); }

private:
    TokenBucket retries_{burst_of_retries, interval}, others_{burst, interval};
};

} // namespace oomwhy
