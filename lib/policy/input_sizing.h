// The sizing policy for a run whose input has a known size. docs/contributors/sizes.md has it in words.
#pragma once

#include "policy/sizing.h"

namespace oomwhy {

// A guess from a large input goes no further than what the job's owner has asked for.
Bytes size_within_guess(const Sizing& sizing, Bytes by_name, Bytes own);

class InputSizing {
public:
    // As for `size_request`.
    explicit InputSizing(std::vector<RunNeed> runs, std::uint64_t shares = 1);

    // With no input, or where input has not predicted the peaks, this is `size_request` of the runs.
    std::optional<Sizing> size_for(std::optional<Bytes> input) const;

private:
    std::optional<Sizing> along_line(Bytes input) const;

    std::vector<RunNeed> runs_;
    std::uint64_t shares_;
    std::optional<double> slope_; // Bytes of memory for each byte of input.
    Bytes least_input_, most_input_, peak_at_most_input_;
    bool seems_to_grow_ = false;
};

} // namespace oomwhy
