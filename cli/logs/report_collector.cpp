#include "logs/report_collector.h"

#include "base/text.h"
#include "logs/mention.h"
#include "model/tags.h"

namespace oomwhy {
namespace {

constexpr std::size_t most_of_one_code = 4;
constexpr std::size_t most_lines = 24;
constexpr std::size_t longest_line = 400;
// Other programs' lines can fall inside a report.
constexpr std::uint64_t most_lines_between = 20;

// The other codes are the command's, whose output may have been saved in a log.
bool is_plugins_code(Code code) {
    return cause_of(code) || code == Code::low_ulimit || code == Code::tmpfs_full || code >= Code::retried;
}

void add_line(LoggedReport& report, std::string_view line) {
    if (report.lines.size() < most_lines) report.lines.emplace_back(line.substr(0, longest_line));
    const auto request = read_request_tag(line);
    if (request && (!report.request || request->size > report.request->size)) report.request = request;
}

} // namespace

bool ReportCollector::add(std::string_view line, std::uint64_t line_number) {
    const std::size_t start = line.find(keyword);
    if (start == npos || is_mention({line.substr(0, start), {}, {}, true, true})) return false;
    line = trim(line.substr(start));
    const auto code = read_code_tag(line);
    if (starts_with(line, "oomwhy:  ")) {
        if (!open_ || line_number - last_line_number_ > most_lines_between) return true;
        add_line(reports_[*open_], line);
    } else if (code ? is_plugins_code(*code) : has_kill_ && !read_peak_tag(line)) {
        begin_report(code, line, line_number);
    } else {
        open_.reset();
    }
    last_line_number_ = line_number;
    return true;
}

void ReportCollector::begin_report(std::optional<Code> code, std::string_view line, std::uint64_t line_number) {
    const bool is_note = cause_of(code).value_or(Cause::near_limit) == Cause::near_limit;
    LoggedReport report = {code, line_number, {}};
    if (const auto named = read_named_job(line)) {
        report.job = named->id;
    } else if (is_note && !reports_.empty()) {
        report.job = reports_.back().job;
    }
    add_line(report, line);
    has_kill_ = has_kill_ || report.is_kill();
    make_room_for(code);
    if (!is_note) open_ = reports_.size();
    reports_.push_back(std::move(report));
}

// The last report of a code takes the place of the one before it, since the last run of a job matters most.
void ReportCollector::make_room_for(std::optional<Code> code) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < reports_.size(); ++index) {
        if (reports_[index].code != code || ++count < most_of_one_code) continue;
        reports_.erase(reports_.begin() + static_cast<std::ptrdiff_t>(index));
        if (open_ && *open_ > index) --*open_;
        ++left_out_;
        return;
    }
}

void ReportCollector::move_to(LogFindings& findings) {
    findings.reports = std::move(reports_);
    findings.reports_left_out = left_out_;
}

} // namespace oomwhy
