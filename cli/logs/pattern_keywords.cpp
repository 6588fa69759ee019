#include "base/text.h"
#include "logs/pattern.h"

#include <algorithm>
#include <cctype>

namespace oomwhy {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t most_keywords = 150;
// A keyword this long is rare enough in a log.
constexpr std::size_t enough_letters = 16;

bool is_letter_or_digit(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

// One character, escape, class, mark or group.
std::string_view take_atom(std::string_view& pattern) {
    std::size_t length = 0;
    int depth = 0;
    char closing = 0; // Of a class or a mark.
    do {
        const char c = pattern[length++];
        if (c == '\\') {
            ++length;
        } else if (closing != 0) {
            if (c == closing) closing = 0;
        } else if (c == '[' || c == '{') {
            closing = c == '[' ? ']' : '}';
        } else {
            depth += c == '(' ? 1 : c == ')' ? -1 : 0;
        }
    } while ((depth > 0 || closing != 0) && length < pattern.size());
    const std::string_view atom = pattern.substr(0, length);
    pattern.remove_prefix(atom.size());
    return atom;
}

std::string_view take_quantifier(std::string_view& pattern) {
    const bool is_count = pattern.size() > 1 && pattern[0] == '{' && std::isdigit(pattern[1]) != 0;
    const std::string_view quantifier =
        pattern.substr(0, pattern.find_first_not_of("?*+", is_count ? pattern.find('}') + 1 : 0));
    pattern.remove_prefix(quantifier.size());
    return quantifier;
}

std::size_t fewest_letters(const Texts& texts) {
    std::size_t fewest = enough_letters;
    for (const std::string& text : texts) {
        const auto letters = std::count_if(text.begin(), text.end(), is_letter_or_digit);
        fewest = std::min(fewest, static_cast<std::size_t>(letters));
    }
    return fewest;
}

// Empty if either is, or if there would be too many.
Texts each_joined(const Texts& heads, const Texts& tails) {
    Texts all;
    if (heads.size() * tails.size() > most_keywords) return all;
    for (const std::string& head : heads) {
        for (const std::string& tail : tails) all.push_back(head + tail);
    }
    return all;
}

struct Literals {
    Texts all;  // All that a part of a pattern can match, or none if they cannot be listed.
    Texts best; // Each match holds one of these.
};

Literals literals_of_choice(std::string_view choice);

Literals take_literals(std::string_view& pattern) {
    const std::string_view atom = take_atom(pattern), quantifier = take_quantifier(pattern);
    for (const char* empty : {"(?!", "(?=", "(?<!", "(?<=", "(?-i)", "(?i)", "\\b", "^"}) {
        if (starts_with(atom, empty)) return {{""}, {""}};
    }
    const bool is_escaped_sign = atom.size() == 2 && atom[0] == '\\' && !is_letter_or_digit(atom[1]);
    const bool is_sign = atom.size() == 1 && !is_letter_or_digit(atom[0]) && atom != "." && atom != "$";
    if (is_escaped_sign || is_sign) return {{std::string(atom.substr(atom.size() - 1))}, {""}};
    if (atom == "\\s" || atom == "\\W" || atom == "[\\s_]" || atom == "[\\W_]") return {{" "}, {""}};

    Literals literals = {{}, {""}};
    const bool is_plain_group = atom[0] == '(' && !starts_with(atom, "(?") && !starts_with(atom, "(*");
    if (is_plain_group || starts_with(atom, "(?:")) literals = literals_of_choice(atom.substr(1, atom.size() - 2));
    if (is_letter_or_digit(atom[0])) literals.all = {std::string(atom)};
    if (quantifier.empty()) return literals;
    if (quantifier != "?" || literals.all.empty()) return {{}, {""}};
    literals.all.emplace_back();
    return {literals.all, {""}};
}

// Up to the next "|".
Literals take_sequence(std::string_view& pattern) {
    Literals sequence = {{""}, {""}};
    const auto consider = [&](const Texts& texts) {
        if (!texts.empty() && fewest_letters(texts) > fewest_letters(sequence.best)) sequence.best = texts;
    };
    Texts run = {""};
    bool is_whole = true;
    while (!pattern.empty() && pattern[0] != '|') {
        const Literals next = take_literals(pattern);
        consider(next.best);
        // What is optional adds nothing to the start of a keyword.
        const bool is_optional = run.size() > 1 && fewest_letters(run) == 0;
        if (!is_optional && next.all.size() == 1 && run.size() <= most_keywords) {
            for (std::string& text : run) text += next.all[0];
            continue;
        }
        Texts longer = is_optional ? Texts() : each_joined(run, next.all);
        // A choice multiplies the keywords, so see first whether those so far will do.
        if (longer.size() != run.size()) consider(run);
        is_whole = is_whole && !longer.empty();
        run = !longer.empty() ? std::move(longer) : next.all.empty() ? Texts{""} : next.all;
    }
    consider(run);
    sequence.all = is_whole ? run : Texts();
    return sequence;
}

Literals literals_of_choice(std::string_view choice) {
    Literals literals;
    bool is_whole = true;
    do {
        const Literals one = take_sequence(choice);
        is_whole = is_whole && !one.all.empty();
        literals.all.insert(literals.all.end(), one.all.begin(), one.all.end());
        literals.best.insert(literals.best.end(), one.best.begin(), one.best.end());
    } while (consume(choice, "|"));
    if (!is_whole) literals.all.clear();
    return literals;
}

} // namespace

std::vector<std::string> pattern_keywords(std::string_view pattern) {
    consume(pattern, "!");
    return literals_of_choice(pattern).best;
}

} // namespace oomwhy
