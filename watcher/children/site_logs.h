// slurmd's log and the event log.
#pragma once

#include "children/child.h"
#include "text/event.h"

namespace oomwhy {

// Writes where slurmd does, and in its form: to its file, or else to syslog.
void write_to_slurmd_log(const Step& step, std::string_view text,
                         std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

// "2026-12-26T10:41:07", as Slurm writes times.
std::string local_time_text(std::time_t time);

// Appends all of `line` or none of it. The file is opened anew each time, so that it can be rotated, and no
// component of its absolute `path` may be a symbolic link. It must be the caller's own, with no other name.
std::optional<Failure> append_to_event_log(const std::string& path, std::string_view line);

// A site may keep either log on a file server, so a child makes the writes.
class SiteLogs {
public:
    explicit SiteLogs(const Step& step) : step_(step) {}

    void log(std::string text) { add(std::move(text), false); }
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
