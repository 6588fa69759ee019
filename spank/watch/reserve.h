#pragma once

#include "base/bytes.h"

#include <array>
#include <atomic>

namespace oomwhy {

// Memory that is charged to the job beforehand and given back when its cgroup stays full, as it does when files
// in a tmpfs outlive the victim. What slurmstepd then allocates kills nobody else. Any thread may release it.
class Reserve {
public:
    // Twice the least that was seen to work: see docs/cost.md.
    static constexpr Bytes size = Bytes::kib(512);

    Reserve() = default;
    Reserve(const Reserve&) = delete;
    Reserve& operator=(const Reserve&) = delete;
    ~Reserve() { release_all(); }

    void acquire();
    // For a report while the job runs on. The other half is for the step's end.
    void release_half();
    void release_all();
    bool is_spent() const { return spent_; }

private:
    std::array<std::atomic<void*>, 2> halves_{};
    std::atomic<bool> spent_ = false;
};

// Touches the stack and heap that the calling thread needs at a kill.
void touch_working_memory();

} // namespace oomwhy
