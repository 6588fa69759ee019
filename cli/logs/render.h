// A log's findings as text and as JSON.
#pragma once

#include "base/json.h"
#include "logs/context.h"
#include "logs/findings.h"

namespace oomwhy {

// Lines that each begin with "oomwhy: ", with no final newline. Empty if there is nothing to show.
std::string log_text(const LogFindings& findings, const LogContext& context = {});
// {"file", "lines", "code", "findings": [...], "reports_left_out"}, with the findings in the order of the text.
JsonObject log_json(const LogFindings& findings, const LogContext& context = {});

} // namespace oomwhy
