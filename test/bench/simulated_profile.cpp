#include "bench/simulated_profile.h"

#include "base/format.h"

#include <random>

namespace oomwhy::test {

SimulatedProfile simulate_profile(const ProfileHeader& header, Time length, const SimulatedJob& observe) {
    SimulatedProfile file = {encode_profile_header(header), {}, 0, {}};
    ProfilePace pace(simulated_start, header.node_count);
    NodeProfile gathered;
    gathered.steps.push_back({"batch", simulated_start});
    gathered.limits.push_back({simulated_start, Bytes::gib(32)});
    for (Time now = simulated_start;; now += pace.sample_interval(now)) {
        const bool is_last = now >= simulated_start + length;
        observe(now - simulated_start, gathered);
        file.true_peak = std::max(file.true_peak, gathered.samples.back().need());
        if (is_last) gathered.steps.push_back({"batch", simulated_start, now});
        if (!is_last && !pace.should_write(gathered, now)) continue;
        const std::string added = pace.take_lines(gathered, now);
        const bool fits = file.text.size() + added.size() <= most_profile_bytes(header.node_count);
        if (!fits && file.text.size() > file.fullest_text.size()) file.fullest_text = file.text;
        fits ? file.text += added : file.text = compacted_profile(header, file.text, added);
        ++file.writes;
        if (!is_last) continue;
        if (file.text.size() > file.fullest_text.size()) file.fullest_text = file.text;
        return file;
    }
}

SimulatedJob restless_job(unsigned seed) {
    using namespace std::chrono_literals;
    return [random = std::minstd_rand(seed), minute = Time::rep{-1}](Time age, NodeProfile& gathered) mutable {
        const Time now = simulated_start + age;
        if (std::exchange(minute, age / 1min) != age / 1min) {
            gathered.marks.push_back({now, format("sample {} of the cohort", minute), "batch"});
            if (minute % 60 == 59)
                gathered.steps.push_back({std::to_string(minute / 60), now - 59min, now, Bytes::gib(8)});
        }
        ProfileSample& sample = gathered.samples.emplace_back(ProfileSample{now, Bytes::gib(1), Bytes::gib(1)});
        for (unsigned index = 1; index <= 5; ++index) {
            const Bytes size =
                Bytes::kib((4'000'000 + static_cast<unsigned>(minute % 700) * 5000 + random() % 2'000'000) / index);
            sample.programs.push_back({format("python3 stage_{}.py", index), "0", index, size});
            sample.used = sample.used + size;
        }
    };
}

} // namespace oomwhy::test
