#pragma once

#include "calls/calls.h"
#include "messages/messages.h"
#include "text/event.h"

namespace oomwhy {

// All that the watcher does outside itself. None of these waits or calls back: what comes of one is a later event.
class Effects {
public:
    virtual ~Effects() = default;

    // One at a time. It ends in Decider::call_was_answered, unless it is abandoned.
    virtual void call(Call call) = 0;
    virtual void abandon_call() = 0;
    // Ends in Decider::output_was_read, unless the file system has stalled.
    virtual void read_output() = 0;
    virtual void tell_plugin(WatcherMessage message) = 0;

    // A kill's report is left out if the plugin has gone on, and so has told of the kill itself.
    virtual void write_to_user(const std::string& text, bool reports_kill) = 0;
    virtual bool is_writing_to_user() const = 0;
    virtual void log(const std::string& text) = 0;
    virtual void log_event(const Event& event) = 0;

    // For the batch step, if it is on this node.
    virtual void note_record(const Record& record) = 0;
    // Two things that would keep the next run from starting here. The sizes are the job's on this node.
    virtual void raise_swap_limits(Bytes next_share, Bytes share) = 0;
    virtual void remove_spooled_script() = 0;

    void say(const std::string& text, bool reports_kill = false) {
        if (text.empty()) return;
        write_to_user(text, reports_kill);
        log(text);
    }
    void say(EventKind kind, const std::string& text) {
        say(text);
        log_event({kind, text});
    }
};

} // namespace oomwhy
