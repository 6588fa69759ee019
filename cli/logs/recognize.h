// Finding the catalogue's row for a line.
#pragma once

#include "logs/findings.h"
#include "logs/keyword_search.h"
#include "logs/line_forms.h"

namespace oomwhy {

struct Recognized {
    std::size_t row;
    LineForm::Source source;
    LoggedFailure failure; // But for its line number.
    std::string text;      // The form of the line that holds the message.
};

// A keyword's index is its row in the catalogue. The plugin's own comes last.
const KeywordSearch& log_keywords();
// Nothing for a line that fits no row, or only mentions a message.
std::optional<Recognized> recognize(const LineInLog& place);

} // namespace oomwhy
