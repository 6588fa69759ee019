#include "following/screen.h"

#include "base/format.h"

#include <cstdio>

namespace oomwhy {

void Screen::show(const View& view) {
    if (as_json_) {
        print_line(view_json(view).text());
    } else if (const auto size = terminal_size()) {
        redraw(screen_text(view, *size, locale_is_utf8()), *size);
    } else {
        append(view);
    }
    flush_output();
}

void Screen::show(const JobsView& jobs) {
    if (as_json_) {
        for (const View& view : jobs.running) print_line(view_json(view).text());
    } else if (const auto size = terminal_size()) {
        redraw(table_text(jobs, *size, locale_is_utf8()), *size);
    } else {
        print_line(table_text(jobs, {npos, npos}, locale_is_utf8()));
    }
    flush_output();
}

// The cursor cannot go back to what has scrolled off the top, so a frame ends where the terminal does.
void Screen::redraw(const std::string& text, TerminalSize size) {
    const auto rows_of = [&size](std::size_t width) {
        return std::max<std::size_t>((width + size.columns - 1) / size.columns, 1);
    };
    std::size_t rows = 0;
    for (const std::size_t width : std::exchange(drawn_widths_, {})) rows += rows_of(width);
    if (rows > 0) std::fputs(format("\r\x1b[{}A\x1b[J", rows).c_str(), stdout); // Up, and erase below.
    rows = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = take_until(rest, '\n');
        if ((rows += rows_of(character_count(line))) >= size.rows) break;
        print_line(line);
        drawn_widths_.push_back(character_count(line));
    }
}

// A job can wait for days, so a state is told only when it changes.
void Screen::append(const View& view) {
    const std::string source = source_phrase(view);
    if (!source.empty() && source != std::exchange(last_source_, source)) print_line("oomwhy: " + source);
    const std::string state = view.uses.empty() ? state_phrase(view) : "";
    if (std::exchange(last_state_, state) == state && view.uses.empty()) return;
    for (const std::string& line : plain_lines(view)) print_line(line);
}

} // namespace oomwhy
