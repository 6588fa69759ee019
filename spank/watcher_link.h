#pragma once

#include "base/channel.h"
#include "messages/messages.h"

namespace oomwhy {

// The plugin's end of the socket to oomwhy-watch. No wait is unbounded, and a watcher that has gone is only logged.
class WatcherLink {
public:
    void start(const StepStart& start, int marks);
    void send(PluginMessage message, const std::vector<int>& descriptors = {}) const;
    // Until `finish`, which can take it back whatever the watcher is doing: Slurm waits for all who hold it.
    void lend_stderr() const;
    // The first of these to come, if one does in time.
    std::optional<WatcherMessage> wait_for(std::initializer_list<WatcherMessage> wanted,
                                           Time longest = longest_start_wait);
    // Waits while the watcher is at work on the step's end. True if a kill's report has been written.
    bool finish(LastTaskExit last_exit, Time longest);
    void resume() const;

private:
    Channel channel_;
    std::pair<Channel, Channel> stderr_socket_; // The watcher shares the second.
    pid_t process_group_ = 0;
    bool has_reported_ = false;
};

} // namespace oomwhy
