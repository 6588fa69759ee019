// Tells the memory that a process has allocated and is about to touch from what it will never touch.
#pragma once

#include "model/evidence.h"

namespace oomwhy {

// One process, from sample to sample.
class ProcessGrowth {
public:
    explicit ProcessGrowth(ProcessSize first) : size_(first) {}

    void add(ProcessSize next);
    const ProcessSize& size() const { return size_; }
    // Address space that cannot be written: libraries, and what runtimes and malloc keep for later.
    Bytes reserved() const { return size_.address_space - size_.writable; }
    Bytes untouched() const { return size_.writable - size_.anonymous; }
    // The part of that which it was on its way to touching. Nothing if the samples were too close to tell.
    std::optional<Bytes> still_to_touch() const;
    std::uint64_t samples_with_growth() const { return samples_with_growth_; }

private:
    ProcessSize size_;
    // What stayed untouched while it rested, or grew by other means: threads' stacks and the like.
    std::optional<Bytes> never_touched_;
    Bytes filled_; // Of earlier allocations, since it last rested.
    // Growth by allocations that it filled between two samples: before the last of them, and since.
    Bytes grown_in_pieces_, last_pieces_;
    bool is_growing_ = false;
    bool grew_last_time_ = false;
    std::uint64_t sample_count_ = 1, samples_with_growth_ = 0;
    Bytes first_seen_ = size_.anonymous;
};

} // namespace oomwhy
