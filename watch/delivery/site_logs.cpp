#include "delivery/site_logs.h"

#include "delivery/event_log.h"
#include "delivery/slurmd_log.h"

namespace oomwhy {

void SiteLogs::add(std::string text, bool is_event) {
    constexpr std::size_t most_waiting = 4096;
    if (waiting_.size() < most_waiting)
        waiting_.push_back({std::move(text), std::chrono::system_clock::now(), is_event});
}

void SiteLogs::log(std::string text) {
    add(std::move(text), false);
}

void SiteLogs::log_event(const Event& event) {
    const StepIdentity& where = event.incident ? event.incident->where : step_.where;
    if (!step_.settings.log_path.empty()) add(to_json_line(event, where, std::time(nullptr)), true);
}

void SiteLogs::write(const Entry& entry) const {
    if (!entry.is_event) return write_to_slurmd_log(step_, entry.text, entry.time);
    if (const auto failure = append_to_event_log(step_.settings.log_path, entry.text))
        write_to_slurmd_log(step_, "oomwhy: an event was not logged: " + failure->text());
}

void SiteLogs::flush() {
    if (waiting_.empty() || writer_.is_running()) return;
    writer_.start("oomwhy-log", {}, [this](const Channel& /*to_watcher*/) {
        for (const Entry& entry : waiting_) write(entry);
    });
    if (writer_.is_running()) waiting_.clear();
}

void SiteLogs::flush_all() {
    writer_.dismiss();
    flush();
}

} // namespace oomwhy
