#include "terminal/output.h"

#include "base/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace oomwhy {

std::optional<TerminalSize> terminal_size() {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || lower_case(variable("TERM")) == "dumb") return std::nullopt;
    return size.ws_col == 0 || size.ws_row == 0 ? TerminalSize{24, 80} : TerminalSize{size.ws_row, size.ws_col};
}

bool locale_is_utf8() {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const std::string locale = lower_case(variable(name));
        if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
    }
    return false;
}

MessageStyle stdout_style() {
    return {"", terminal_size().value_or(TerminalSize{0, npos}).columns};
}

void print_line(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fputc('\n', stdout);
}

void flush_output() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void warn(const std::string& text) {
    std::fflush(stdout);
    std::fprintf(stderr, "oomwhy: %s\n", text.c_str());
}

Progress::Progress(std::string text) {
    if (::isatty(STDERR_FILENO) == 0) return;
    try {
        thread_ = std::thread([this, shown = std::move(text)] { show_until_done(shown); });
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

void Progress::show_until_done(const std::string& text) {
    const auto is_done = [this] { return is_done_; };
    std::unique_lock lock(mutex_);
    if (done_.wait_for(lock, std::chrono::seconds(1), is_done)) return;
    std::fprintf(stderr, "oomwhy: %s\r", text.c_str());
    done_.wait(lock, is_done);
    std::fputs("\x1b[K", stderr);
}

} // namespace oomwhy
