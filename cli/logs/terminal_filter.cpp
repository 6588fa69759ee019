#include "logs/terminal_filter.h"

#include "base/text.h"

namespace oomwhy {
namespace {

constexpr char escape = '\x1b';
constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_plain(std::string_view bytes) {
    return bytes.find(escape) == npos && bytes.find('\0') == npos && bytes.find('\b') == npos &&
           bytes.find(no_break_space[1]) == npos;
}

} // namespace

// "ESC [ 1 ; 3 1 m", "ESC ( B" or "ESC ] 0 ; a title BEL"
bool TerminalFilter::continues_sequence(char c) {
    const State was = state_;
    state_ = State::text;
    if (c == '\n' || c == '\r' || c == escape) return false;
    if (was == State::title) {
        if (c != '\a') state_ = was;
        return true;
    }
    if (c < ' ' || c > '~') return false;
    if (was == State::escape && c == '[') state_ = State::control_sequence;
    if (was == State::escape && c == ']') state_ = State::title;
    if (c < (was == State::escape ? '0' : '@')) state_ = was;
    return true;
}

void TerminalFilter::append(std::string_view bytes, std::string& text) {
    if (state_ == State::text && is_plain(bytes)) {
        text += bytes;
        return;
    }
    const std::size_t start = text.size();
    text.resize(start + bytes.size());
    char* end = text.data() + start;
    for (const char c : bytes) {
        if (state_ == State::text && c == no_break_space[1] && end != text.data() && end[-1] == no_break_space[0]) {
            end[-1] = ' ';
        } else if (state_ == State::text && static_cast<unsigned char>(c) > escape) {
            *end++ = c;
        } else if (state_ >= State::escape && continues_sequence(c)) {
            continue;
        } else if (c == '\0') {
            if (state_ == State::one_nul) *end++ = '\r';
            state_ = state_ == State::text ? State::one_nul : State::more_nuls;
        } else {
            state_ = c == escape ? State::escape : State::text;
            if (c != escape) *end++ = c == '\b' ? '\r' : c;
        }
    }
    text.resize(static_cast<std::size_t>(end - text.data()));
}

} // namespace oomwhy
