// `oomwhy log`
#include "base/format.h"
#include "command.h"
#include "log/render.h"
#include "log/scan.h"

#include <unistd.h>

namespace oomwhy {
namespace {

constexpr const char* log_help = R"(Usage: oomwhy log [--json] FILE...

Explains the memory failures in any log, with no Slurm at hand: the plugin's reports, Slurm's own messages, and those of
Java, Python, R, C++, CUDA and other runtimes. Each finding has a [code], the line that shows it, and a cure.
A FILE of "-" is standard input.

Examples:
  oomwhy log slurm-4242.out
  oomwhy log .nextflow.log work/*/*/.command.log
  zcat train.log.gz | oomwhy log --json -

Exit status: 0 every file was read, with or without findings; 2 bad usage; 7 a file could not be read.)";

std::string nothing_found(const std::vector<LogFindings>& logs) {
    std::uint64_t lines = 0;
    for (const LogFindings& log : logs) lines += log.line_count;
    const std::string where = logs.size() == 1 ? in_quotes(logs[0].file, 4096) : format("{} files", logs.size());
    return format("oomwhy: no known message about memory in {} ({} line{})", where, lines, lines == 1 ? "" : "s");
}

Exit explain_logs(const Arguments& arguments) {
    std::vector<JsonObject> objects, errors;
    std::vector<LogFindings> without_findings;
    for (const std::string& path : arguments.operands) {
        const auto log = path == "-" ? scan_log_descriptor(STDIN_FILENO, "stdin") : scan_log_file_or_pipe(path);
        if (!log) {
            const Failure& failure = log.failure();
            warn(format("cannot read {}: {}", in_quotes(failure.source, 4096), failure.reason));
            errors.push_back(JsonObject().add("file", failure.source).add("reason", failure.reason));
        } else if (arguments.has("json")) {
            objects.push_back(log_json(*log));
        } else if (log->empty()) {
            without_findings.push_back(*log);
        } else {
            print_line(log_text(*log));
        }
    }
    if (arguments.has("json")) print_line(JsonObject().add("logs", objects).add("unread", errors).text());
    if (!without_findings.empty()) print_line(nothing_found(without_findings));
    return errors.empty() ? Exit::ok : Exit::unavailable;
}

} // namespace

Command log_command() {
    return {{}, {}, 1, SIZE_MAX, log_help, explain_logs};
}

} // namespace oomwhy
