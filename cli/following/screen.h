#pragma once

#include "following/view_text.h"

namespace oomwhy {

// Shows one look after another: in place on a terminal, and as further lines anywhere else.
class Screen {
public:
    explicit Screen(bool as_json) : as_json_(as_json) {}

    // Both throw if stdout takes no more.
    void show(const View& view);
    void show(const JobsView& jobs);

private:
    void redraw(const std::string& text, TerminalSize size);
    void append(const View& view);

    bool as_json_;
    std::vector<std::size_t> drawn_widths_; // Of the last frame's lines.
    std::string last_source_, last_state_;
};

} // namespace oomwhy
