// Looks at jobs, in words.
#pragma once

#include "following/view.h"
#include "terminal/output.h"

namespace oomwhy {

// For a view with no figures.
std::string state_phrase(const View& view);
// What the figures are, which seldom changes. Empty if there are none.
std::string source_phrase(const View& view);
// For a pipe: a line for each node, with the time.
std::vector<std::string> plain_lines(const View& view);
// For a terminal: the fullest node with its drawing, and as many others as fit.
std::string screen_text(const View& view, TerminalSize size, bool utf8);

struct JobsView {
    std::vector<View> running; // The nearest to its limit first.
    std::size_t waiting = 0, left_out = 0;
    std::string problem;
    std::time_t time = 0;
};
// A row for each job, as far as they fit.
std::string table_text(const JobsView& jobs, TerminalSize size, bool utf8);

} // namespace oomwhy
