// A node's profile as the watcher's child would write it, with a model for the job and a string for the file.
#pragma once

#include "policy/thinning.h"

#include <functional>

namespace oomwhy::test {

constexpr Time simulated_start{1'798'700'000'000};

struct SimulatedProfile {
    std::string text, fullest_text;
    std::size_t writes = 0;
    Bytes true_peak;
};

// `observe(age, gathered)` adds what there is to see at that time.
using SimulatedJob = std::function<void(Time age, NodeProfile& gathered)>;
SimulatedProfile simulate_profile(const ProfileHeader& header, Time length, const SimulatedJob& observe);

// The worst for a profile's size: five programs that never stay level, a new mark each minute, and a step each hour.
SimulatedJob restless_job(unsigned seed);

} // namespace oomwhy::test
