// Finding the catalogue's wording for a line.
#pragma once

#include "logs/catalogue.h"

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
};

// The neighbour onto which a terminal wrapped a message.
enum class Joined { none, previous, next };

struct Recognized {
    std::size_t row; // In the catalogue's wordings.
    Joined joined;
    LoggedFailure failure; // But for its line number and its job.
    std::string text;      // The form of the line that holds the message.
};

// Nothing for a line that fits no wording, or only mentions a message.
std::optional<Recognized> recognize(const Catalogue& known, const LineInLog& place);
// Where a message does not say what ran out, lets the first clue that fits name it. Returns that clue's row.
std::optional<std::size_t> follow_clues(const Catalogue& known, Recognized& found, const LineInLog& place);

// Each line of `text`, which ends in a newline.
std::vector<LineInLog> lines_in(std::string_view text);
// The examples of `stanza` that a log would not give as its own, and why.
std::vector<Failure> failed_examples(const Catalogue& known, const Stanza& stanza);

} // namespace oomwhy
