#include "log/keyword_search.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace oomwhy {
namespace {

constexpr std::size_t piece_size = sizeof(std::uint32_t);
// Wherever a keyword lies, one look falls wholly inside its first 8 bytes.
constexpr std::size_t stride = KeywordSearch::shortest_keyword - piece_size + 1;
constexpr unsigned hash_bits = 15;

std::size_t hash_at(const char* bytes) {
    std::uint32_t piece = 0;
    std::memcpy(&piece, bytes, piece_size);
    return (piece * 0x9e3779b1U) >> (32 - hash_bits);
}

} // namespace

KeywordSearch::KeywordSearch(std::vector<std::string_view> keywords)
    : keywords_(std::move(keywords)), pieces_(1), first_piece_by_hash_(1U << hash_bits) {
    for (std::size_t index = 0; index < keywords_.size(); ++index) {
        const std::string_view keyword = keywords_[index];
        if (keyword.size() < shortest_keyword) throw std::logic_error("keyword too short: " + std::string(keyword));
        for (std::size_t offset = 0; offset < stride; ++offset) {
            std::uint16_t& first = first_piece_by_hash_[hash_at(&keyword[offset])];
            pieces_.push_back({index, offset, first});
            first = static_cast<std::uint16_t>(pieces_.size() - 1);
        }
    }
}

// Calls found(keyword, position) for each occurrence. Once that returns true, it reports only those of the same look.
template <typename Found> void KeywordSearch::search(std::string_view text, Found found) const {
    const std::uint16_t* const first_piece = first_piece_by_hash_.data();
    for (std::size_t at = stride - 1; at + piece_size <= text.size(); at += stride) {
        bool done = false;
        for (std::uint16_t index = first_piece[hash_at(text.data() + at)]; index != 0; index = pieces_[index].next) {
            const Piece& piece = pieces_[index];
            const std::string_view keyword = keywords_[piece.keyword];
            const std::size_t start = at - piece.offset;
            if (keyword.size() > text.size() - start) continue;
            if (std::memcmp(text.data() + start, keyword.data(), shortest_keyword) != 0) continue;
            if (text.substr(start, keyword.size()) == keyword) done = found(piece.keyword, start);
        }
        if (done) return;
    }
}

std::size_t KeywordSearch::first_in(std::string_view text) const {
    std::size_t first = std::string_view::npos;
    search(text, [&](std::size_t, std::size_t position) {
        first = std::min(first, position);
        return true;
    });
    return first;
}

std::vector<std::size_t> KeywordSearch::all_in(std::string_view text) const {
    std::vector<std::size_t> indices;
    search(text, [&](std::size_t keyword, std::size_t) {
        const auto place = std::lower_bound(indices.begin(), indices.end(), keyword);
        if (place == indices.end() || *place != keyword) indices.insert(place, keyword);
        return false;
    });
    return indices;
}

} // namespace oomwhy
