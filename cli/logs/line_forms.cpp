#include "logs/line_forms.h"

#include "base/text.h"
#include "logs/mention.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t widest_terminal = 400;
constexpr std::size_t narrowest_terminal = 40;

// {"stderr": "Traceback:\n  File \"a.py\"\n\u001b[31mMemoryError\u001b[0m\n"}, at any depth of quoting.
std::string unescaped(std::string_view line) {
    static const Regex escape(R"(\\++((?<break>[nr])|(?<tab>t)|(?<quote>["'])|(u001b|x1b|033)\[[\d;]*m))");
    std::string text;
    while (const auto found = line.empty() ? std::nullopt : escape.find(line)) {
        const auto start = static_cast<std::size_t>(found->data() - line.data());
        text.append(line.substr(0, start));
        if (!escape.group("break").empty()) text += '\n';
        if (!escape.group("tab").empty()) text += ' ';
        // In the first line they still tell the quotation's own quotes from those inside it.
        if (!escape.group("quote").empty()) text += contains(text, "\n") ? escape.group("quote") : *found;
        line.remove_prefix(start + found->size());
    }
    return text.append(line);
}

void add_own_forms(const LineInLog& place, std::vector<LineForm>& forms) {
    const std::string text = contains(place.line, "\\") ? unescaped(place.line) : std::string(place.line);
    if (!contains(text, "\n") || introduces_mention(std::string_view(text).substr(0, text.find('\n')))) {
        forms.push_back({contains(text, "\n") ? std::string(place.line) : text, place.above});
        return;
    }
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view above(text.data(), text.size() - rest.size());
        const std::string_view line = take_until(rest, '\n');
        if (!line.empty()) forms.push_back({std::string(line), place.above, std::string(above)});
    }
}

void add_joined_forms(std::string_view first, std::string_view second, std::string_view above, LineForm::Source source,
                      std::vector<LineForm>& forms) {
    if (trim(first).empty() || trim(second).empty() || first.size() > widest_terminal) return;
    // A line that no terminal can have cut is still joined between words, but by "\n", which no pattern's gap spans.
    const bool is_wide = first.size() >= std::max(narrowest_terminal, second.size());
    const auto add = [&](std::string_view head, std::string_view joint, std::string_view tail) {
        forms.push_back(
            {std::string(head).append(joint).append(tail), above, {}, source, head.size(), head.size() + joint.size()});
    };
    add(first.substr(0, first.find_last_not_of(" \t") + 1), is_wide ? " " : "\n", trim(second));
    if (is_wide) add(first, "", second);
}

} // namespace

std::string_view LineInLog::previous() const {
    if (!ends_with(above, "\n")) return {};
    std::string_view text = above.substr(0, above.size() - (ends_with(above, "\r\n") ? 2 : 1));
    text.remove_prefix(static_cast<std::size_t>(text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_break)));
    return text.size() <= widest_terminal ? text : std::string_view();
}

std::string_view LineInLog::next() const {
    std::string_view text = below;
    if (!consume(text, "\n") && !consume(text, "\r\n")) return {};
    text =
        text.substr(0, static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_line_break) - text.begin()));
    return text.size() <= widest_terminal ? text : std::string_view();
}

std::string_view LineInLog::with_neighbours() const {
    const std::string_view first = previous().empty() ? line : previous(), last = next().empty() ? line : next();
    return {first.data(), static_cast<std::size_t>(last.data() - first.data()) + last.size()};
}

std::vector<LineForm> forms_of(const LineInLog& place) {
    std::vector<LineForm> forms;
    add_own_forms(place, forms);
    if (const std::string_view previous = place.previous(); !previous.empty()) {
        const std::string_view above =
            place.above.substr(0, static_cast<std::size_t>(previous.data() - place.above.data()));
        add_joined_forms(previous, place.line, above, LineForm::Source::with_previous, forms);
    }
    add_joined_forms(place.line, place.next(), place.above, LineForm::Source::with_next, forms);
    return forms;
}

} // namespace oomwhy
