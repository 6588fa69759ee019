#pragma once

#include <string>
#include <string_view>

namespace oomwhy {

// Removes colours, other escape sequences and NUL bytes from a stream. A backspace or a run of NULs becomes "\r", since
// what follows is a fresh start. A no-break space, as mail programs make, becomes a space. Every "\n" is kept, so line
// numbers do not change.
class TerminalFilter {
public:
    void append(std::string_view bytes, std::string& text);

private:
    enum class State { text, one_nul, more_nuls, escape, control_sequence, title };

    // Whether `c` belongs to an escape sequence that has begun.
    bool continues_sequence(char c);

    State state_ = State::text;
};

} // namespace oomwhy
