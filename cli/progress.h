#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace oomwhy {

// Says what the command is waiting for, once that has taken a second and if stderr is a terminal. It leaves no trace.
class Progress {
public:
    explicit Progress(std::string text);
    ~Progress();

    void set(std::string text);

private:
    void show_until_done();

    std::mutex mutex_;
    std::condition_variable done_;
    bool is_done_ = false;
    std::string text_;
    std::thread thread_;
};

} // namespace oomwhy
