#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace oomwhy {

// Finds many keywords in one pass. It looks at 4 bytes in every 5, and compares only where those are part of a keyword.
class KeywordSearch {
public:
    static constexpr std::size_t shortest_keyword = 8;

    // The keywords' text must outlive the search. Throws if one is too short.
    explicit KeywordSearch(std::vector<std::string_view> keywords);

    // Where the first keyword begins, or npos.
    std::size_t first_in(std::string_view text) const;
    // The indices of the keywords that occur, in ascending order.
    std::vector<std::size_t> all_in(std::string_view text) const;

private:
    struct Piece {
        std::size_t keyword, offset;
        std::uint16_t next; // With the same hash; 0 ends the chain.
    };

    template <typename Found> void search(std::string_view text, Found found) const;

    std::vector<std::string_view> keywords_;
    std::vector<Piece> pieces_;
    std::vector<std::uint16_t> first_piece_by_hash_;
};

} // namespace oomwhy
