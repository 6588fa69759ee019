#pragma once

#include "evidence/cgroup/headroom.h"
#include "reserve.h"

#include <sys/types.h>

namespace oomwhy {

// The memory that slurmstepd can touch without making the kernel kill again, and the ways to come by it.
class Room {
public:
    explicit Room(Reserve& reserve) : reserve_(reserve) {}

    // Takes the reserve, if the job can spare it.
    void prepare(Headroom headroom);
    const Headroom& headroom() const { return headroom_; }

    bool is_safe() const;
    // Waits briefly for a victim's memory to come back. False if it has not.
    bool wait();
    // The same where the node ran out, which no cgroup's figures show.
    static void wait_for_end_of(pid_t victim);
    // Watches the job for a moment. False if it is on its way back to the limit, where an RPC could meet the next kill.
    bool stays_free() const;
    // Gives half of the reserve back. True if the job leaves that room alone.
    bool take_from_reserve();
    // For a look that needs no RPC.
    void make_a_little();

private:
    Reserve& reserve_;
    Headroom headroom_;
};

} // namespace oomwhy
