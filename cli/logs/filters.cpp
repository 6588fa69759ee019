#include "logs/filters.h"

#include "base/text.h"
#include "logs/regex.h"

namespace oomwhy {
namespace {

constexpr char escape = '\x1b';
constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_plain(std::string_view bytes) {
    return bytes.find(escape) == npos && bytes.find('\0') == npos && bytes.find('\b') == npos &&
           bytes.find(no_break_space[1]) == npos;
}

constexpr std::size_t start_size = 256;
constexpr std::size_t longest_key = 32, longest_error = 2048;

// What follows a backslash, once it is whole: "n" or "u001b". No message needs a character outside ASCII.
char unescaped_character(std::string_view sequence) {
    unsigned code = static_cast<unsigned char>(sequence[0]);
    if (code == 'u') std::from_chars(sequence.data() + 1, sequence.data() + sequence.size(), code, 16);
    if (sequence == "n" || sequence == "r" || code == '\n') return '\r';
    if (sequence == "b") return '\b';
    return sequence == "t" || sequence == "f" || code > 0x7f ? ' ' : static_cast<char>(code);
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

std::string_view NotebookFilter::filter(std::string_view bytes) {
    if (stream_ == Stream::other) return bytes;
    if (stream_ == Stream::unknown) {
        start_ += bytes;
        return start_.size() < start_size ? std::string_view() : decide();
    }
    output_.clear();
    for (const char c : bytes) {
        if (c == '\n') {
            output_ += c;
        } else if (place_ == Place::outside) {
            read_outside(c);
        } else {
            read_in_string(c);
        }
    }
    return output_;
}

std::string_view NotebookFilter::finish() {
    return stream_ == Stream::unknown ? decide() : std::string_view();
}

// { "cells": [      {"nbformat":4,      {"metadata": {"kernelspec":
std::string_view NotebookFilter::decide() {
    static const Regex first_key(R"(^(\xef\xbb\xbf)?\s*\{\s*"(cells"\s*:\s*\[|nbformat(_minor)?"|)"
                                 R"(metadata"\s*:\s*\{\s*(\}|"(kernelspec|language_info|colab|kaggle|accelerator))))");
    stream_ = first_key.is_in(std::string_view(start_).substr(0, start_size)) ? Stream::notebook : Stream::other;
    return filter(start_);
}

void NotebookFilter::read_outside(char c) {
    if (c == '"') {
        place_ = expects_value_ ? Place::value : Place::key;
        if (place_ == Place::key) key_.clear();
        if (key_ == "evalue" && error_.size() < longest_error) error_ += ": ";
    } else if (c == ':') {
        expects_value_ = true;
    } else if (c == '[') {
        in_array_ = true;
    } else if (c == '{' || c == '}' || c == ']' || (c == ',' && !in_array_)) {
        expects_value_ = in_array_ = false;
    }
    if (c != '}') return;
    if (traceback_size_ + 2 < error_.size()) output_ += error_;
    output_ += '\r';
    error_.clear();
    traceback_size_ = 0;
}

void NotebookFilter::read_in_string(char c) {
    if (!escape_.empty()) {
        escape_ += c;
        if (escape_[1] == 'u' && escape_.size() < 6) return;
        put(unescaped_character(std::string_view(escape_).substr(1)));
        escape_.clear();
    } else if (c == '\\') {
        escape_ = c;
    } else if (c != '"') {
        put(c);
    } else {
        if (place_ == Place::value && (key_ == "text" || key_ == "traceback")) output_ += '\r';
        place_ = Place::outside;
    }
}

void NotebookFilter::put(char c) {
    const std::string_view key = key_;
    if (place_ == Place::key) {
        if (key.size() < longest_key) key_ += c;
    } else if (key == "text" || key == "traceback") {
        output_ += c;
        if (key == "traceback") ++traceback_size_;
    } else if ((key == "ename" || key == "evalue") && error_.size() < longest_error) {
        error_ += c;
    }
}

} // namespace oomwhy
