#include "policy/next_size.h"

#include "policy/processes.h"
#include "policy/sizing.h"

#include <algorithm>

namespace oomwhy {
namespace {

// The next request, in percent of what was reached.
constexpr double least_step_percent = 140;
constexpr double guess_percent = 216; // Twice, and a small margin.
constexpr double early_workers_percent = 230;
constexpr double most_growth_percent = 300;

// The next request, in percent of the estimate.
constexpr double projected_margin_percent = 120;
constexpr double allocation_margin_percent = 110; // Its size is read, not projected.

// What counts as evidence, in percent of what was reached.
constexpr double least_rest_percent = 5; // Of an allocation, still to be filled.
constexpr double large_rest_percent = 12.5;
constexpr double least_held_by_workers_percent = 33;
constexpr double least_workers_growth_percent = 10;
constexpr double early_workers_growth_percent = 25;

bool grew_steadily(const FullLimit& limit) {
    return limit.trend && limit.trend->shape == Trend::Shape::steady;
}

Bytes workers_growth(Bytes used, const FullLimit& limit, const std::optional<Victim>& victim, std::uint32_t cpus) {
    if (limit.largest.empty() || limit.largest.front().total < used.percent(least_held_by_workers_percent))
        return Bytes();
    return growth_of_workers(limit.largest.front(), victim, cpus);
}

} // namespace

Estimate estimate_need(Bytes reached, const FullLimit& limit, const std::optional<Victim>& victim,
                       std::optional<std::chrono::seconds> time_left, std::uint32_t cpus) {
    const Bytes used = reached + limit.swap.value_or(Bytes());
    const Bytes guess = reached.percent(guess_percent);
    // A managed heap grows in many steps, of which the evidence shows one.
    const Bytes least = victim && victim->reserves_heap ? guess : reached.percent(least_step_percent);
    const Bytes rest = victim ? victim->still_to_touch.value_or(Bytes()) : Bytes();
    const bool was_filling = rest >= reached.percent(least_rest_percent);

    // Processes that leak at different rates will not stop at the size of the largest.
    const bool may_leak = !was_filling && grew_steadily(limit);
    if (may_leak && time_left) {
        const Bytes growth =
            limit.trend->growth_per_minute.percent(100.0 * static_cast<double>(time_left->count()) / 60);
        return {Basis::growth, used + growth, least, reached.percent(most_growth_percent)};
    }
    const Bytes growth = workers_growth(used, limit, victim, cpus);
    // While many are still growing, the largest may not be full-grown, and some may not have started.
    if (growth >= used.percent(early_workers_growth_percent))
        return {Basis::workers, used + growth, reached.percent(early_workers_percent)};
    if (growth >= used.percent(least_workers_growth_percent) && !may_leak)
        return {Basis::workers, used + growth, least};
    if (was_filling) {
        // A program that allocates this much at once tends to do so again, and a size between the two seldom cures it.
        return {Basis::allocation, used + rest, rest >= reached.percent(large_rest_percent) ? guess : least};
    }
    return {Basis::guess, used, guess};
}

Bytes request_for(const Estimate& estimate, Bytes asked, Bytes given) {
    const auto in_option = [=](Bytes size) { return asked.scaled(size, given); };
    const double margin = estimate.basis == Basis::allocation ? allocation_margin_percent : projected_margin_percent;
    const Bytes request = round_up_request(in_option(std::max(estimate.need.percent(margin), estimate.least)));
    return estimate.most.is_unlimited() ? request : std::min(request, round_up_request(in_option(estimate.most)));
}

Bytes request_after_kill(Bytes asked) {
    return request_for(estimate_need(asked, {}, std::nullopt, std::nullopt, 1), asked, asked);
}

bool was_still_growing(const FullLimit& limit, std::optional<Basis> basis) {
    return grew_steadily(limit) && basis != Basis::allocation && basis != Basis::workers;
}

} // namespace oomwhy
