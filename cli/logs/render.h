// A log's findings as text and as JSON.
#pragma once

#include "base/json.h"
#include "logs/findings.h"
#include "text/message.h"

namespace oomwhy {

// "slurm-4.out:12", escaped.
std::string log_place(const LogFindings& findings, std::uint64_t line_number);
// The report's lines as they stand, but escaped.
std::string quoted_report(const LoggedReport& report);
// Its details are labelled line, repeats, killed, size, why and hint. A failure that is outranked has only the first
// two.
Message failure_message(const LogFindings& findings, const LoggedFailure& failure, const LogContext& context);

// Lines that each begin with "oomwhy: ", with no final newline. Empty if there is nothing to show.
std::string log_text(const LogFindings& findings, const LogContext& context = {});
// {"file", "lines", "code", "findings": [...], "reports_left_out"}, with the findings in the order of the text.
JsonObject log_json(const LogFindings& findings, const LogContext& context = {});

} // namespace oomwhy
