#pragma once

#include "following/view.h"
#include "terminal/output.h"

namespace oomwhy {

// Shows one view after another: in place on a terminal, and as further lines anywhere else.
class Screen {
public:
    explicit Screen(bool as_json) : as_json_(as_json) {}

    // Throws if stdout takes no more.
    void show(const View& view);

private:
    void redraw(const View& view, TerminalSize size);
    void append(const View& view);

    bool as_json_;
    std::size_t rows_drawn_ = 0;
    std::string last_source_, last_state_;
};

} // namespace oomwhy
