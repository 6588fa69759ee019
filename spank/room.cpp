#include "room.h"

#include <csignal>
#include <thread>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A page that slurmstepd touches while the victim is still dying makes the kernel choose another.
constexpr Bytes safe_room = Bytes::mib(4);
constexpr auto patience = 1s;
constexpr Bytes least_room = Bytes(Reserve::size.count() / 4);

} // namespace

void Room::prepare(Headroom headroom) {
    headroom_ = std::move(headroom);
    if (reserve_.is_spent() || !headroom_.at_least(safe_room + Reserve::size)) return;
    touch_working_memory();
    if (headroom_.is_limited()) reserve_.acquire();
}

bool Room::is_safe() const {
    return headroom_.at_least(safe_room);
}

bool Room::wait() {
    for (const auto deadline = Clock::now() + patience; !is_safe();) {
        if (headroom_.tasks_are_gone()) reserve_.release_all();
        if (reserve_.is_spent()) return true;
        if (Clock::now() > deadline) return false;
        std::this_thread::sleep_for(5ms);
    }
    return true;
}

void Room::wait_for_end_of(pid_t victim) {
    const auto deadline = Clock::now() + patience;
    while (victim > 0 && ::kill(victim, 0) == 0 && Clock::now() < deadline) std::this_thread::sleep_for(20ms);
}

bool Room::stays_free() const {
    constexpr auto watch = 500ms;
    constexpr std::uint64_t watches_in_an_rpc = 4;
    Bytes lowest = Bytes::unlimited();
    for (const auto deadline = Clock::now() + watch; Clock::now() < deadline; std::this_thread::sleep_for(10ms)) {
        const auto used = headroom_.unreclaimable();
        if (!used || reserve_.is_spent() || headroom_.tasks_are_gone()) break;
        lowest = std::min(lowest, *used);
        if (!headroom_.at_least(safe_room + (*used - lowest) * watches_in_an_rpc)) return false;
    }
    return true;
}

bool Room::take_from_reserve() {
    reserve_.release_half();
    std::this_thread::sleep_for(100ms);
    return headroom_.at_least(least_room);
}

void Room::make_a_little() {
    if (!headroom_.at_least(least_room)) reserve_.release_half();
}

} // namespace oomwhy
