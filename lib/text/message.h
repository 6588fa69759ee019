// What oomwhy says, as fields. It becomes text last.
#pragma once

#include "model/code.h"

#include <string>
#include <vector>

namespace oomwhy {

// All of its text has been escaped.
struct Message {
    struct Detail {
        std::string label, text; // It is left out if the text is empty. With no label, it goes on from the one before.
        int importance = 0;      // The least important go first when a message would be too long.
    };

    std::string headline;
    std::optional<Code> code = {};
    std::vector<Detail> details = {}; // The hint is one of them.

    Message& add(std::string label, std::string text, int importance = 0) {
        if (!text.empty()) details.push_back({std::move(label), std::move(text), importance});
        return *this;
    }
};

struct MessageStyle {
    std::string_view lead = "oomwhy: ";         // Of each line. It marks ours among a job's own.
    std::size_t width = std::string::npos;      // Longer lines are wrapped between words.
    std::size_t most_bytes = std::string::npos; // Of the whole.
};

// Lines are joined by newlines, with none at the end.
std::string message_text(Message message, const MessageStyle& style = {});

} // namespace oomwhy
