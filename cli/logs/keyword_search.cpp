#include "logs/keyword_search.h"

#include <algorithm>
#include <cctype>

namespace oomwhy {
namespace {

constexpr std::uint32_t column_count = 1 + 26 + 10;
constexpr std::uint32_t ends_keyword = 1U << 31U; // Set on a step to a state at which one does.
// Only this many of a keyword's letters are sought, so a state depends on no more.
constexpr std::size_t most_letters = 20;
constexpr std::size_t lane_count = 4, lane_size = 256;

} // namespace

KeywordSearch::KeywordSearch() : next_(column_count), found_(1) {
    for (std::uint8_t letter = 0; letter < 26; ++letter) {
        columns_['a' + letter] = columns_['A' + letter] = static_cast<std::uint8_t>(1 + letter);
    }
    for (std::uint8_t digit = 0; digit < 10; ++digit) columns_['0' + digit] = static_cast<std::uint8_t>(27 + digit);
}

bool KeywordSearch::is_long_enough(std::string_view keyword) {
    return std::count_if(keyword.begin(), keyword.end(), [](unsigned char c) { return std::isalnum(c) != 0; }) >= 4;
}

void KeywordSearch::add(std::string_view keyword, std::size_t index) {
    State state = 0;
    std::size_t letters = 0;
    for (const char byte : keyword) {
        const std::uint8_t column = columns_[static_cast<unsigned char>(byte)];
        if (column == 0 || ++letters > most_letters) continue;
        if (next_[state + column] == 0) {
            next_[state + column] = static_cast<State>(next_.size());
            next_.resize(next_.size() + column_count);
            found_.emplace_back();
        }
        state = next_[state + column];
    }
    found_[state / column_count].push_back(index);
}

// Breadth first, each state takes its missing steps from the state of its longest proper suffix.
void KeywordSearch::link() {
    std::vector<std::pair<State, State>> queue = {{0, 0}};
    for (std::size_t at = 0; at < queue.size(); ++at) {
        const auto [state, suffix] = queue[at];
        next_[state] = state;
        for (std::uint32_t column = 1; column < column_count; ++column) {
            const State child = next_[state + column], inherited = state == 0 ? 0 : next_[suffix + column];
            next_[state + column] = child == 0 ? inherited : child;
            if (child == 0) continue;
            queue.emplace_back(child, inherited & ~ends_keyword);
            std::vector<std::size_t>& found = found_[child / column_count];
            const std::vector<std::size_t>& more = found_[queue.back().second / column_count];
            found.insert(found.end(), more.begin(), more.end());
            if (!found.empty()) next_[state + column] |= ends_keyword;
        }
    }
}

// Each step waits for the one before it, so several parts of a block are run side by side. Returns false, and leaves
// the state, unless the block is known to end no keyword.
bool KeywordSearch::skip_block(const char* block, State& state) const {
    std::array<State, lane_count> lanes = {state};
    for (std::size_t lane = 1; lane < lane_count; ++lane) {
        const char* const start = block + lane * lane_size;
        const char* from = start;
        for (std::size_t letters = 0; letters < most_letters;) {
            if (from == block) return false;
            letters += columns_[static_cast<unsigned char>(*--from)] != 0 ? 1 : 0;
        }
        for (; from < start; ++from) lanes[lane] = step(lanes[lane], *from) & ~ends_keyword;
    }
    auto [a, b, c, d] = lanes;
    for (const char* at = block; at < block + lane_size; ++at) {
        a = step(a, at[0]);
        b = step(b, at[lane_size]);
        c = step(c, at[2 * lane_size]);
        d = step(d, at[3 * lane_size]);
        if (((a | b | c | d) & ends_keyword) != 0) return false;
    }
    state = d;
    return true;
}

std::size_t KeywordSearch::first_in(std::string_view text, State& state) const {
    constexpr std::size_t block_size = lane_count * lane_size;
    for (std::size_t start = 0; start < text.size(); start += block_size) {
        const std::size_t end = std::min(text.size(), start + block_size);
        if (end - start == block_size && skip_block(text.data() + start, state)) continue;
        State now = state;
        std::size_t at = start;
        while (at < end && (now & ends_keyword) == 0) now = step(now, text[at++]);
        state = now & ~ends_keyword;
        if (state != now) return at - 1;
    }
    return std::string_view::npos;
}

std::vector<std::size_t> KeywordSearch::all_in(std::string_view text) const {
    std::vector<std::size_t> indices;
    State state = 0;
    for (const char byte : text) {
        state = step(state, byte);
        if ((state & ends_keyword) == 0) continue;
        state &= ~ends_keyword;
        const std::vector<std::size_t>& found = found_[state / column_count];
        indices.insert(indices.end(), found.begin(), found.end());
    }
    std::sort(indices.begin(), indices.end());
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    return indices;
}

} // namespace oomwhy
