#include "following/screen.h"

#include "base/format.h"
#include "terminal/output.h"

#include <cstdio>

namespace oomwhy {

void Screen::show(const View& view) {
    if (as_json_) {
        print_line(view_json(view).text());
    } else if (const auto size = terminal_size()) {
        redraw(view, *size);
    } else {
        append(view);
    }
    flush_output();
}

void Screen::redraw(const View& view, TerminalSize size) {
    std::vector<std::string> lines = screen_lines(view, size.rows * 3 / 5, locale_is_utf8()); // Some lines wrap.
    if (!view.uses.empty()) lines.push_back(source_line(view));
    if (rows_drawn_ > 0) std::fputs(format("\r\x1b[{}A\x1b[J", rows_drawn_).c_str(), stdout); // Up, and erase below.
    rows_drawn_ = 0;
    for (const std::string& line : lines) {
        print_line(line);
        rows_drawn_ += (character_count(line) + size.columns - 1) / size.columns;
    }
}

// A job can wait for days, so a state is told only when it changes.
void Screen::append(const View& view) {
    const std::string source = source_line(view);
    if (!source.empty() && source != std::exchange(last_source_, source)) print_line(source);
    const std::string state = view.uses.empty() ? state_phrase(view) : "";
    if (std::exchange(last_state_, state) == state && view.uses.empty()) return;
    for (const std::string& line : plain_lines(view)) print_line(line);
}

} // namespace oomwhy
