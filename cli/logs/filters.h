// What makes plain text of a log, a piece at a time.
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

// Turns a Jupyter notebook into what its cells printed and raised, and leaves any other stream as it is. The file's own
// newlines are kept, so line numbers do not change; one inside a string becomes "\r".
class NotebookFilter {
public:
    // Each result is valid until the next call.
    std::string_view filter(std::string_view bytes);
    std::string_view finish();

private:
    enum class Stream { unknown, notebook, other };
    enum class Place { outside, key, value };

    std::string_view decide();
    void read_outside(char c);
    void read_in_string(char c);
    void put(char c);

    Stream stream_ = Stream::unknown;
    std::string start_, output_;
    Place place_ = Place::outside;
    bool expects_value_ = false, in_array_ = false;
    std::string key_, escape_;
    std::string error_; // "ename: evalue", which stands in for a traceback too short to hold it.
    std::size_t traceback_size_ = 0;
};

} // namespace oomwhy
