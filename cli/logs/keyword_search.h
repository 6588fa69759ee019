#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace oomwhy {

// Finds many keywords in one pass, by Aho and Corasick's automaton. It sees only letters and digits, in either case,
// so a keyword is found even where a terminal broke it across two lines.
class KeywordSearch {
public:
    // Where a search has got to. A new one starts from 0.
    using State = std::uint32_t;

    KeywordSearch();
    // One with fewer than 4 letters and digits would be found everywhere.
    static bool is_long_enough(std::string_view keyword);
    // Add all the keywords, and then link them once.
    void add(std::string_view keyword, std::size_t index);
    void link();

    // The position of the last byte of the first keyword to end in `text`, or npos.
    std::size_t first_in(std::string_view text, State& state) const;
    // The indices with a keyword that occurs, in ascending order.
    std::vector<std::size_t> all_in(std::string_view text) const;

private:
    State step(State state, char byte) const { return next_[state + columns_[static_cast<unsigned char>(byte)]]; }
    bool skip_block(const char* block, State& state) const;

    std::array<std::uint8_t, 256> columns_ = {};  // Of each byte. Column 0 leaves the state as it is.
    std::vector<State> next_;                     // A row for each state, which is that row's offset.
    std::vector<std::vector<std::size_t>> found_; // For each row.
};

} // namespace oomwhy
