#include "logs/render.h"

#include "base/format.h"
#include "logs/message_words.h"

namespace oomwhy {
namespace {

// As printable(), but quotes and backslashes stay as they are, since the text runs to the end of its line.
std::string printable_line(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::string_view part = text.substr(0, text.find_first_of("\"\\\t"));
        safe += printable(part, std::string::npos);
        if (part.size() == text.size()) break;
        safe += text[part.size()] == '\t' ? ' ' : text[part.size()];
        text.remove_prefix(part.size() + 1);
    }
    return safe;
}

template <typename Text> std::optional<Text> unless_empty(const Text& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string_view> code_name(std::optional<Code> code) {
    return code ? std::optional(codes.of(*code)) : std::nullopt;
}

// A sign of SIGKILL is worth showing only where nothing else explains the job's end.
bool shows_sigkill(const LogFindings& findings, const LogContext& context) {
    return findings.main_code() == Code::sigkill && !context.kill_is_explained && !context.state_explains_sigkill;
}

struct Rendered {
    std::string text;
    JsonObject json;
};

Rendered render(const LogFindings& findings, const LoggedReport& report) {
    Rendered rendered = {quoted_report(findings, report), {}};
    if (report.code) rendered.text += "\noomwhy:   from:    " + log_place(findings, report.line_number);
    rendered.json.add("code", code_name(report.code))
        .add("source", "plugin")
        .add("kill", report.is_kill())
        .add("line_number", report.line_number)
        .add("line", report.lines.front())
        .add("text", rendered.text);
    return rendered;
}

Rendered render(const LogFindings& findings, const LoggedFailure& failure, const LogContext& context) {
    Rendered rendered = {message_text(failure_message(findings, failure, context)), {}};
    rendered.json.add("code", codes.of(failure.kind.code))
        .add("source", "text")
        .add("kill", failure.is_kill())
        .add("line_number", failure.line_number)
        .add("line", failure.line)
        .add("runtime", failure.runtime)
        .add("count", failure.count)
        .add("certain", failure.kind.meaning == Meaning::certain && failure.kind.code != Code::sigkill)
        .add("setting", unless_empty(failure.kind.setting))
        .add("victim", unless_empty(failure.victim))
        .add("victim_bytes", failure.is_kill() ? failure.size : std::nullopt)
        .add("requested_bytes", failure.is_kill() ? std::nullopt : failure.size)
        .add("allocated_bytes", context.allocation)
        .add("hint", words_for(failure, context).hint)
        .add("text", rendered.text);
    return rendered;
}

std::vector<Rendered> render_all(const LogFindings& findings, const LogContext& context) {
    std::vector<Rendered> all;
    if (findings.slurm_kill && !context.kill_is_explained) {
        all.push_back(render(findings, *findings.slurm_kill, context));
    }
    for (const LoggedReport& report : findings.reports) all.push_back(render(findings, report));
    for (const LoggedFailure& failure : findings.failures) {
        if (failure.kind.code == Code::sigkill && !shows_sigkill(findings, context)) continue;
        all.push_back(render(findings, failure, context));
    }
    return all;
}

} // namespace

std::string log_place(const LogFindings& findings, std::uint64_t line_number) {
    return format("{}:{}", printable_line(findings.file), line_number);
}

std::string quoted_report(const LogFindings& /*findings*/, const LoggedReport& report) {
    std::vector<std::string> lines;
    lines.reserve(report.lines.size());
    for (const std::string& line : report.lines) lines.push_back(printable_line(line));
    return join(lines, "\n");
}

Message failure_message(const LogFindings& findings, const LoggedFailure& failure, const LogContext& context) {
    const MessageWords words = words_for(failure, context);
    const bool is_outranked = findings.has_kill() || context.kill_is_explained;
    const bool is_brief = failure.is_kill() ? failure.kind.code == Code::oom_killed && context.kill_is_explained
                                            : is_outranked || context.succeeded;
    const char* lead = !is_brief           ? ""
                       : context.succeeded ? "the job succeeded, so it may have handled this: "
                                           : "also in the log: ";
    Message message = {lead + words.headline, failure.kind.code};
    message.add("line", format("{}: {}", log_place(findings, failure.line_number), printable_line(failure.line)));
    if (failure.count > 1) message.add("repeats", format("{} lines like it in all", failure.count));
    if (is_brief) return message;
    return message.add("killed", words.killed).add("size", words.size).add("why", words.why).add("hint", words.hint);
}

std::string log_text(const LogFindings& findings, const LogContext& context) {
    std::vector<std::string> parts;
    for (Rendered& rendered : render_all(findings, context)) parts.push_back(std::move(rendered.text));
    if (findings.reports_left_out > 0) {
        parts.push_back(format("oomwhy: {} more of the plugin's reports and notes in {} are not shown",
                               findings.reports_left_out, printable_line(findings.file)));
    }
    return join(parts, "\n");
}

JsonObject log_json(const LogFindings& findings, const LogContext& context) {
    std::vector<JsonObject> objects;
    for (Rendered& rendered : render_all(findings, context)) objects.push_back(std::move(rendered.json));
    auto code = findings.main_code();
    if (code == Code::sigkill && !shows_sigkill(findings, context)) code.reset();
    return JsonObject()
        .add("file", findings.file)
        .add("lines", findings.line_count)
        .add("code", code_name(code))
        .add("findings", objects)
        .add("reports_left_out", findings.reports_left_out);
}

} // namespace oomwhy
