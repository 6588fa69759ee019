// The one policy that turns what is known of earlier runs into a request. docs/contributors/sizes.md has it in words.
#pragma once

#include "policy/peak.h"

#include <vector>

namespace oomwhy {

constexpr std::size_t runs_for_each_outlier = 50; // So the request is at the 98th percentile.

// What one run shows of its need. All the sizes that go into one request are for the same thing: a node, or a CPU.
struct RunNeed {
    enum class Kind {
        peak,         // The kernel's own, without file cache.
        sampled_peak, // The largest of oomwhy's samples, which can miss a short spike.
        slurm_sample, // The largest of Slurm's samples, which are far apart: a lower bound.
        with_cache,   // A peak that may hold file cache: an upper bound.
        enough,       // It completed with this much, and nothing better is known.
        unfinished,   // It had used this much when it failed for another reason: a lower bound.
        killed,       // It was short of memory, and `size` is the request that should cure it.
    };
    Kind kind = Kind::peak;
    Bytes size;
    std::optional<Bytes> had;                    // Its allocation.
    bool must_fit = false;                       // It is likely to be run again, so it is never left out as an outlier.
    std::optional<Bytes> max_rss = std::nullopt; // What Slurm measured, whatever that is worth.
    std::optional<Bytes> input = std::nullopt;   // The size of its input files.

    bool is_recorded_peak() const { return kind == Kind::peak || kind == Kind::sampled_peak; }
};

// A request, and the reason for it.
struct Sizing {
    Bytes request;
    std::size_t deciding_run = 0; // Its index.
    std::size_t runs = 0;         // How many count: not those whose MaxRSS a run with a known peak had too.
    std::size_t outliers = 0;     // How many of those the request would not have fitted.
    bool outliers_are_certain = true;
    bool is_capped = false; // At what a run that completed had.
    // What the next run's input has done to it. It is on the line of the earlier ones, or on that line past the
    // largest, or with no line in proportion to the largest.
    enum class Input { nothing, followed, extended, guessed } input = Input::nothing;

    bool follows_line() const { return input == Input::followed || input == Input::extended; }
};

// Nothing unless some run completed or was short of memory.
// For a request for each CPU or GPU, `shares` is how many of those a node has: they share the fixed margin.
std::optional<Sizing> size_request(const std::vector<RunNeed>& runs, std::uint64_t shares = 1);

// The policy for a single run. A bare size is the kernel's peak.
Bytes request_for_peak(const Peak& peak);
Bytes request_for_peak(Bytes peak);

// The least figure that people type, such as 230M, 850M, 2800M or 34G, that holds `size`: at most 10% more.
Bytes round_up_request(Bytes size);

} // namespace oomwhy
