#include "fuzz/log_property.h"

#include "base/text.h"
#include "fuzz/properties.h"
#include "logs/render.h"
#include "logs/scanner.h"

#include <algorithm>
#include <stdexcept>

namespace oomwhy::test {

LogFindings scan_in_pieces(std::string_view log, std::size_t piece_size) {
    LogScanner scanner(catalogue());
    for (std::size_t at = 0; at < log.size(); at += piece_size) scanner.add(log.substr(at, piece_size));
    return scanner.finish("log");
}

void check_log(std::string_view input) {
    const LogFindings findings = scan_in_pieces(input, input.size());
    const LogContext context = {Bytes::mib(100), input.size() % 2 == 0, false};
    const std::string json = log_json(findings, context).text();
    expect(json == log_json(scan_in_pieces(input, 1 + input.size() % 97), context).text(),
           "the findings do not depend on how the log is cut into reads");

    const auto newlines = static_cast<std::uint64_t>(std::count(input.begin(), input.end(), '\n'));
    expect(findings.line_count == newlines || findings.line_count == newlines + 1, "every line is counted");
    for (const LoggedFailure& failure : findings.failures) {
        expect(failure.line_number >= 1 && failure.line_number <= findings.line_count, "a quoted line exists");
    }

    const std::string text = log_text(findings, context);
    expect(text.empty() == findings.empty(), "a finding is printed");
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = take_until(rest, '\n');
        expect(starts_with(line, "oomwhy:") && line.size() < 2000, "lines are ours, and bounded");
        expect(std::none_of(line.begin(), line.end(), [](unsigned char c) { return c < 0x20 || c == 0x7f; }),
               "control characters are escaped");
    }
}

} // namespace oomwhy::test
