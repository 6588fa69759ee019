#include "text/message.h"

#include "base/format.h"
#include "base/text.h"
#include "model/tags.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::string wrapped(std::string start, std::string_view text, std::size_t indent, std::size_t width) {
    if (character_count(start) + character_count(text) <= width) return start.append(text);
    std::size_t column = character_count(start);
    for (bool is_first = true; !text.empty(); is_first = false) {
        const std::string_view word = take_until(text, ' ');
        if (!is_first && column + 1 + character_count(word) > width) {
            start.append("\n").append(indent, ' ');
            column = indent;
        } else if (!is_first) {
            start += ' ';
            ++column;
        }
        start += word;
        column += character_count(word);
    }
    return start;
}

} // namespace

std::string message_text(Message message, const MessageStyle& style) {
    auto& details = message.details;
    details.erase(std::remove_if(details.begin(), details.end(), [](const auto& one) { return one.text.empty(); }),
                  details.end());
    const std::string headline = message.headline + (message.code ? code_tag(*message.code) : "");
    for (;;) {
        std::string text = wrapped(std::string(style.lead), headline, style.lead.size() + 4, style.width);
        for (const Message::Detail& detail : details) {
            const std::string start = format("{}  {:<8} ", style.lead, detail.label.empty() ? "" : detail.label + ':');
            text.append("\n").append(wrapped(start, detail.text, start.size(), style.width));
        }
        if (text.size() <= style.most_bytes || details.empty()) return text;
        details.erase(std::min_element(details.begin(), details.end(),
                                       [](const auto& a, const auto& b) { return a.importance < b.importance; }));
    }
}

} // namespace oomwhy
