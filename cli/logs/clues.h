// Telling what ran out, where the message itself does not say.
#pragma once

#include "logs/findings.h"
#include "logs/line_forms.h"

namespace oomwhy {

struct Clued {
    std::size_t clue; // Its row in clues().
    LoggedFailure failure;
};

// The failure as the first clue that fits names it. `line` is the form of `place` that holds the message.
std::optional<Clued> follow_clues(const LoggedFailure& failure, std::string_view line, const LineInLog& place);

} // namespace oomwhy
