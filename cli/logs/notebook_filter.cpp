#include "logs/notebook_filter.h"

#include "logs/regex.h"

#include <charconv>

namespace oomwhy {
namespace {

constexpr std::size_t start_size = 256;
constexpr std::size_t longest_key = 32, longest_error = 2048;

// What follows a backslash, once it is whole: "n" or "u001b". No message needs a character outside ASCII.
char unescaped_character(std::string_view escape) {
    unsigned code = static_cast<unsigned char>(escape[0]);
    if (code == 'u') std::from_chars(escape.data() + 1, escape.data() + escape.size(), code, 16);
    if (escape == "n" || escape == "r" || code == '\n') return '\r';
    if (escape == "b") return '\b';
    return escape == "t" || escape == "f" || code > 0x7f ? ' ' : static_cast<char>(code);
}

} // namespace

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
