#pragma once

#include "base/timing.h"

#include <functional>
#include <map>

namespace oomwhy::test {

// The simulation's clock, and what is to happen.
class Timeline {
public:
    Time now() const { return now_; }
    void at(Time time, std::function<void()> event) { events_.emplace(std::max(time, now_), std::move(event)); }
    // An event may call this too, as a process that waits while the others go on.
    void run_until(Time end) {
        while (!events_.empty() && events_.begin()->first <= end) {
            const auto next = events_.extract(events_.begin());
            now_ = next.key();
            next.mapped()();
        }
        now_ = std::max(now_, end);
    }

private:
    Time now_{};
    std::multimap<Time, std::function<void()>> events_;
};

} // namespace oomwhy::test
