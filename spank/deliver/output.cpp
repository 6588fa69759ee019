#include "deliver/output.h"

#include "deliver/event_log.h"

#include <poll.h>
#include <unistd.h>

namespace oomwhy {

void Output::say(const std::string& text) {
    constexpr std::size_t most_waiting = 16;
    if (text.empty()) return;
    const bool is_for_user = step_.settings.report != ReportMode::off;
    if (is_for_user && waiting_.empty() && user_is_ready()) return slurm_.tell_user(text);
    slurm_.log(text);
    if (is_for_user && waiting_.size() < most_waiting) waiting_.push_back(text);
}

void Output::write_waiting() {
    for (; !waiting_.empty() && user_is_ready(); waiting_.erase(waiting_.begin())) slurm_.tell_user(waiting_.front());
}

// A write that blocks holds Slurm's log lock, and with it the step's end.
bool Output::user_is_ready() const {
    pollfd user = {slurm_.user_descriptor(), POLLOUT, 0};
    return ::poll(&user, 1, 0) != 0;
}

bool Output::user_has_terminal() const {
    return ::isatty(slurm_.user_descriptor()) == 1;
}

void Output::record(const Event& event) const {
    const std::string& path = step_.settings.log_path;
    if (path.empty()) return;
    const StepIdentity& where = event.explanation ? event.explanation->where : step_.where;
    if (const auto failure = append_to_event_log(path, to_json_line(event, where, std::time(nullptr)))) {
        log("oomwhy: an event was not logged: " + failure->text());
    }
}

} // namespace oomwhy
