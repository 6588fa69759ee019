#pragma once

#include "base/channel.h"
#include "decisions/step.h"

#include <functional>

namespace oomwhy {

// A process that does what could stall, so that the loop goes on. It ends when its work is done, or else the kernel
// ends it after `longest_life`: a user can stop one that is theirs, and it can outlast the watcher.
class Child {
public:
    using Work = std::function<void(const Channel& to_watcher)>;

    explicit Child(Time longest_life = std::chrono::minutes(5)) : longest_life_(longest_life) {}

    // It has no descriptors but `kept`. All three do nothing if the system refuses a process.
    void start(const char* name, std::initializer_list<int> kept, const Work& work);
    // As the job's owner, with no capabilities.
    void start_as_user(const Step& step, const char* name, std::initializer_list<int> kept, const Work& work);
    // One of root's, which keeps to time limits of its own.
    void start_program(const std::string& path, std::vector<std::string> words);

    bool is_running() const { return channel_.is_open(); }
    // Ready when it has answered or ended.
    int descriptor() const { return channel_.descriptor(); }
    // Nothing if it has ended without an answer.
    template <typename Message> std::optional<Message> receive() { return channel_.receive<Message>({}); }
    template <typename Message> bool send(Message message) const { return channel_.send(std::move(message)); }
    // Closes the socket, which ends a child that only waits for messages.
    void dismiss() { channel_ = {}; }
    void kill();

private:
    Time longest_life_;
    Channel channel_;
    pid_t pid_ = 0;
};

} // namespace oomwhy
