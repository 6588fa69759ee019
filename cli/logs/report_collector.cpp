#include "logs/report_collector.h"

#include "base/text.h"
#include "logs/mention.h"
#include "model/code.h"

namespace oomwhy {
namespace {

constexpr std::size_t most_of_one_code = 4;
constexpr std::size_t most_lines = 24;
constexpr std::size_t longest_line = 400;
// Other programs' lines can fall inside a report.
constexpr std::uint64_t most_lines_between = 20;
constexpr std::string_view note_codes =
    "low-ulimit,tmpfs-full,retried,not-retried,limit-mismatch,near-limit,may-be-hung,stuck";

// "oomwhy: out of memory on n1: job 3 reached its 100 MiB memory limit [job-limit]"
std::string_view last_tag_of(std::string_view line) {
    const std::size_t bracket = line.rfind(" [");
    if (bracket == std::string_view::npos || !ends_with(line, "]")) return {};
    return line.substr(bracket + 2, line.size() - bracket - 3);
}

// "oomwhy: in all, 3 processes of step 3.0 on n1 were killed for lack of memory"
bool is_note_of_kill(std::string_view line) {
    return contains(line, "killed for lack of memory") || contains(line, "after a kill for lack of memory") ||
           contains(line, "one of its processes was killed");
}

} // namespace

bool ReportCollector::add(std::string_view line, std::uint64_t line_number) {
    const std::size_t start = line.find(keyword);
    if (start == npos || is_mention({line.substr(0, start), {}, {}, true, true})) return false;
    line = trim(line.substr(start));
    const std::string_view code = last_tag_of(line);
    if (starts_with(line, "oomwhy:  ")) {
        if (!open_ || line_number - last_line_number_ > most_lines_between) return false;
        std::vector<std::string>& lines = reports_[*open_].lines;
        if (lines.size() < most_lines) lines.emplace_back(line.substr(0, longest_line));
    } else if (cause_of(codes.find(code)).value_or(Cause::near_limit) != Cause::near_limit) {
        begin_report(code, line, line_number);
        open_ = reports_.size() - 1;
    } else if (has_item(note_codes, code) || is_note_of_kill(line)) {
        begin_report(has_item(note_codes, code) ? code : "", line, line_number);
    } else {
        open_.reset();
        return false;
    }
    last_line_number_ = line_number;
    return true;
}

// The last report of a code takes the place of the one before it, since the last run of a job matters most.
void ReportCollector::begin_report(std::string_view code, std::string_view line, std::uint64_t line_number) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < reports_.size(); ++index) {
        if (reports_[index].code != code || ++count < most_of_one_code) continue;
        reports_.erase(reports_.begin() + static_cast<std::ptrdiff_t>(index));
        if (open_ && *open_ > index) --*open_;
        ++left_out_;
        break;
    }
    reports_.push_back({std::string(code), line_number, {std::string(line.substr(0, longest_line))}});
}

void ReportCollector::move_to(LogFindings& findings) {
    findings.reports = std::move(reports_);
    findings.reports_left_out = left_out_;
}

} // namespace oomwhy
