#include "watch/room_guard.h"

#include <thread>

namespace oomwhy {

void RoomGuard::wait() const {
    while (pacing_.action_keeps_to_room() && !reserve_.is_spent()) {
        const auto pause = pacing_.pause_in_action(headroom_.has(Pacing::room_to_go_on));
        if (!pause) return;
        std::this_thread::sleep_for(*pause);
    }
}

} // namespace oomwhy
