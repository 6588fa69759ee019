#pragma once

#include "delivery/child.h"
#include "text/event.h"

namespace oomwhy {

// slurmd's log and the event log. A site may keep either on a file server, so a child makes the writes.
class SiteLogs {
public:
    explicit SiteLogs(const Step& step) : step_(step) {}

    void log(std::string text);
    void log_event(const Event& event);
    // Starts on what has gathered, unless an earlier write is still under way.
    void flush();
    // The same in any case, for the watcher's last moment.
    void flush_all();
    // Ready when a write has ended, which `take_progress` then notes.
    int descriptor() const { return writer_.descriptor(); }
    void take_progress() { writer_.receive<bool>(); }

private:
    struct Entry {
        std::string text;
        std::chrono::system_clock::time_point time;
        bool is_event;
    };

    void add(std::string text, bool is_event);
    void write(const Entry& entry) const;

    const Step& step_;
    std::vector<Entry> waiting_;
    Child writer_;
};

} // namespace oomwhy
