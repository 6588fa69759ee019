// The command's stdout and stderr.
#pragma once

#include "text/message.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace oomwhy {

struct TerminalSize {
    std::size_t rows, columns;
};
// Nothing unless stdout is a terminal that can be drawn on.
std::optional<TerminalSize> terminal_size();
bool locale_is_utf8();
// For the command's own messages: wrapped on a terminal, and a line each anywhere else.
MessageStyle stdout_style();

void print_line(std::string_view text);
// Throws if stdout takes no more.
void flush_output();
void warn(const std::string& text);

// Says what the command is waiting for, once that has taken a second and if stderr is a terminal. It leaves no trace.
class Progress {
public:
    explicit Progress(std::string text);
    ~Progress();

private:
    void show_until_done(const std::string& text);

    std::mutex mutex_;
    std::condition_variable done_;
    bool is_done_ = false;
    std::thread thread_;
};

} // namespace oomwhy
