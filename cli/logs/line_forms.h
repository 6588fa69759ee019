// The forms in which a line may hold a message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oomwhy {

// A progress bar redraws itself after "\r", so that begins a line too, though one with the same number.
inline bool is_line_break(char c) {
    return c == '\n' || c == '\r';
}

// A line with the text on each side of it, as three adjoining parts of one text.
struct LineInLog {
    std::string_view above, line, below;

    // The lines next to this one. Empty if they are too long for a terminal to have wrapped them.
    std::string_view previous() const;
    std::string_view next() const;
    std::string_view with_neighbours() const;
};

struct LineForm {
    enum class Source { own, with_previous, with_next };

    std::string text;
    std::string_view above;        // In the log.
    std::string quoted_above = {}; // The earlier lines of the same quotation.
    Source source = Source::own;
    std::size_t first_end = 0, second_start = 0; // Of two joined lines. A message must be in both.
};

// The line itself, or each line of a text that it quotes with "\n"; then the line joined to each of its neighbours.
std::vector<LineForm> forms_of(const LineInLog& place);

} // namespace oomwhy
