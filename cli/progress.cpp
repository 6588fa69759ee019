#include "progress.h"

#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace oomwhy {

Progress::Progress(std::string text) : text_(std::move(text)) {
    if (::isatty(STDERR_FILENO) == 0) return;
    try {
        thread_ = std::thread([this] { show_until_done(); });
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): a user at ulimit -u still gets the answer.
    }
}

Progress::~Progress() {
    {
        const std::lock_guard lock(mutex_);
        is_done_ = true;
    }
    done_.notify_one();
    if (thread_.joinable()) thread_.join();
}

void Progress::set(std::string text) {
    const std::lock_guard lock(mutex_);
    text_ = std::move(text);
}

void Progress::show_until_done() {
    constexpr const char* erase_line = "\x1b[K";
    std::unique_lock lock(mutex_);
    bool has_shown = false;
    while (!done_.wait_for(lock, std::chrono::milliseconds(has_shown ? 200 : 1000), [this] { return is_done_; })) {
        std::fprintf(stderr, "%soomwhy: %s\r", erase_line, text_.c_str());
        has_shown = true;
    }
    if (has_shown) std::fputs(erase_line, stderr);
}

} // namespace oomwhy
