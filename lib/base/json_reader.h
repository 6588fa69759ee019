#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace oomwhy {

// Walks through JSON from left to right, and builds no tree. After an error each read gives an empty value.
class JsonReader {
public:
    explicit JsonReader(std::string_view text) : rest_(text) {}

    // `read(key)` reads or skips each member's value.
    template <typename Read> void object(Read read) {
        sequence('{', '}', [&] {
            const std::string_view key = raw_text();
            if (expect(':')) read(key);
        });
    }
    template <typename Read> void array(Read read) { sequence('[', ']', read); }
    std::string text();
    // Not negative, and with no fraction.
    std::uint64_t number();
    bool flag();
    // True if the next value is null, which is then read.
    bool null() { return take("null"); }
    void skip();

    // Whether all of the text has been read, with no error.
    bool has_succeeded() { return next() == '\0' && rest_.empty() && !has_failed_; }

private:
    static constexpr int deepest = 32;

    template <typename Read> void sequence(char open, char close, Read read) {
        if (++depth_ > deepest) fail();
        if (expect(open) && !take(close)) {
            do read();
            while (take(','));
            expect(close);
        }
        --depth_;
    }
    char next() {
        while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\t' || rest_[0] == '\r' || rest_[0] == '\n'))
            rest_.remove_prefix(1);
        return rest_.empty() ? '\0' : rest_[0];
    }
    bool take(char wanted) {
        const bool is_next = next() == wanted;
        if (is_next) rest_.remove_prefix(1);
        return is_next;
    }
    bool expect(char wanted) { return take(wanted) || fail(); }
    bool take(std::string_view word);
    bool fail();
    // Between the quotes, with its escapes.
    std::string_view raw_text();

    std::string_view rest_;
    int depth_ = 0;
    bool has_failed_ = false;
};

} // namespace oomwhy
