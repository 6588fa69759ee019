#include "stall_sampler.h"

namespace oomwhy {

void StallSampler::set_limits(const StepMemory& limits) {
    for (const auto& limit : {limits.job.limit, limits.step.limit, limits.step.throttle}) {
        if (limit) least_limit_ = std::min(least_limit_, *limit);
    }
}

std::chrono::seconds StallSampler::pause() const {
    constexpr std::chrono::seconds while_streaming{15};
    return is_streaming_ ? while_streaming : StallDetector::sample_interval;
}

std::optional<StallSampler::Found> StallSampler::sample(StallDetector::Clock::time_point now) {
    // A job that streams files ends here, having opened nothing.
    is_streaming_ = room_.headroom().unreclaimable() < least_limit_.percent(50);
    if (!cgroups_.paths() || is_streaming_) {
        detector_ = {};
        return std::nullopt;
    }
    room_.make_a_little();
    StepMemory memory = cgroups_.read_all();
    const auto stall = detector_.add_sample(now, memory, read_pressure(*cgroups_.source(), cgroups_.paths()->tasks));
    if (!stall) return std::nullopt;
    has_found_ = true;
    return Found{*stall, std::move(memory)};
}

} // namespace oomwhy
