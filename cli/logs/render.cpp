#include "logs/render.h"

#include "base/format.h"
#include "base/text.h"

namespace oomwhy {
namespace {

constexpr Bytes tib = Bytes::gib(1024);
// The largest shared-memory machines have about half of this.
constexpr Bytes more_than_any_machine = tib * 128;
// A negative count of elements of up to 16 bytes, read as unsigned, is above this.
constexpr Bytes overflowed = Bytes(1ULL << 59U);

// What is said of a message, given its figures and what is known of the job. A part that does not apply is empty.
struct MessageWords {
    std::string headline, killed, size, why, hint;
};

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

std::string size_phrase(Bytes size) {
    if (size < Bytes::mib(1)) return format("{} bytes", size.count());
    return size < tib * 10 ? rounded_size(size) : format("{} TiB", (size + tib / 2).count() / tib.count());
}

std::string beside_allocation(std::optional<Bytes> size, std::optional<Bytes> allocation) {
    std::string asked = size ? "it asked for " + size_phrase(*size) : "";
    if (!allocation) return asked;
    if (!size) return format("the job was allocated {}", exact_size(*allocation));
    if (*size > *allocation) return format("{}, more than the {} allocated", asked, exact_size(*allocation));
    return format("{} on top of what it held; the job was allocated {}", asked, exact_size(*allocation));
}

void describe_kill(const LoggedFailure& failure, MessageWords& words) {
    if (!failure.victim.empty()) words.killed = in_quotes(failure.victim);
    if (!failure.size) return;
    words.killed += format("{}holding {}", words.killed.empty() ? "" : ", ", size_phrase(*failure.size));
    if (failure.capacity) words.killed += format("; the limit was {}", size_phrase(*failure.capacity));
}

// No setting and no --mem cures these.
bool describe_absurd_size(Bytes size, MessageWords& words) {
    if (size < more_than_any_machine) return false;
    if (size >= overflowed) {
        words.headline = "a program asked for a negative or overflowed size: this is a bug, not a shortage";
        words.size.clear();
    } else {
        words.headline = "a program asked for more memory than any machine has: this is a bug or a wrong input";
        words.size = "it asked for " + size_phrase(size);
    }
    words.hint = "check the input, and the dimensions or counts that the size comes from; more memory will not cure it";
    return true;
}

void describe_gpu(const LoggedFailure& failure, MessageWords& words) {
    words.size = beside_allocation(failure.size, std::nullopt);
    if (!failure.size || !failure.capacity || *failure.size <= *failure.capacity) return;
    words.headline = format("one request was {}larger than the GPU's whole memory",
                            *failure.size > *failure.capacity * 2 ? "far " : "");
    words.size += format("; the GPU has {}", size_phrase(*failure.capacity));
    words.hint = "check the tensor's shape, or work on it in pieces: freeing memory on this GPU cannot make it fit";
}

bool is_far_from_limit(const LoggedFailure& failure, const LogContext& context) {
    return context.most_used && context.allocation &&
           *context.most_used + failure.size.value_or(Bytes()) <= *context.allocation / 2;
}

// A job's memory cgroup kills, and refuses nothing, so a refusal comes from the node or from a ulimit.
void describe_refusal(const LoggedFailure& failure, const LogContext& context, MessageWords& words) {
    if (failure.size && context.largest_node && *failure.size > *context.largest_node) {
        words.why = format("that is larger than any node that the job could use, of which the largest has {}",
                           exact_size(*context.largest_node));
    } else if (is_far_from_limit(failure, context) && failure.kind.setting.empty()) {
        words.size = format("{}the job used at most {} of its {}",
                            failure.size ? beside_allocation(failure.size, {}) + "; " : "",
                            rounded_size(*context.most_used), exact_size(*context.allocation));
        words.why = format(
            "{}was refused by a limit other than the job's: ulimit -v or -d, vm.max_map_count, or strict overcommit",
            failure.size ? "so it " : "so unless this one request was huge, it ");
        const char* look =
            "run `ulimit -a; sysctl vm.max_map_count vm.overcommit_memory` in the job to see those limits";
        words.hint =
            failure.size || contains(words.hint, "--mem") ? look : format("{}; if it was small, {}", words.hint, look);
    } else if (failure.kind.meaning == Meaning::certain && failure.kind.setting.empty()) {
        words.why = "the node had no room for it, as under strict overcommit, or ulimit -v or -d refused it; a larger "
                    "--mem or node may cure it";
    }
}

MessageWords words_for(const LoggedFailure& failure, const LogContext& context) {
    const MessageKind& kind = failure.kind;
    MessageWords words = {std::string(kind.what), {}, {}, {}, std::string(kind.cure)};
    if (failure.figure && !kind.cure_with_figure.empty()) {
        words.hint = kind.cure_with_figure;
        words.hint.replace(words.hint.find(figure_mark), figure_mark.size(), std::to_string(*failure.figure));
    }
    if (kind.code == Code::oom_killed || kind.code == Code::sigkill) {
        describe_kill(failure, words);
        return words;
    }
    if (kind.code == Code::inherited_request) return words;
    words.size = beside_allocation(failure.size, context.allocation);
    if (failure.size && describe_absurd_size(*failure.size, words)) return words;
    if (kind.code == Code::gpu_memory) describe_gpu(failure, words);
    if (kind.code == Code::alloc_failed) describe_refusal(failure, context, words);
    if (kind.code == Code::app_limit && !kind.setting.empty()) {
        words.headline = format("{} stopped at its own memory setting, {}", failure.runtime, kind.setting);
        words.why =
            "where that is set, a larger --mem alone does not change it; the job's --mem must hold the new value";
    }
    if (kind.meaning == Meaning::inferred) words.headline.insert(0, "probably: ");
    return words;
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
    Rendered rendered = {quoted_report(report), {}};
    if (report.code) rendered.text += "\noomwhy:   from:    " + log_place(findings, report.line_number);
    rendered.json.add("code", codes.of(report.code))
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
        .add("setting", or_null(failure.kind.setting))
        .add("victim", or_null(failure.victim))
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

std::string quoted_report(const LoggedReport& report) {
    return join(mapped(report.lines, printable_line), "\n");
}

Message failure_message(const LogFindings& findings, const LoggedFailure& failure, const LogContext& context) {
    const MessageWords words = words_for(failure, context);
    const bool is_outranked = findings.has_kill() || context.kill_is_explained;
    const bool is_brief = failure.is_kill() ? failure.kind.code == Code::oom_killed && context.kill_is_explained
                                            : is_outranked || context.succeeded;
    const char* lead = !is_brief           ? ""
                       : context.succeeded ? "the job succeeded, so it may have handled this: "
                                           : "also in the log: ";
    Message message = {lead + printable_line(words.headline), failure.kind.code};
    message.add("line", format("{}: {}", log_place(findings, failure.line_number), printable_line(failure.line)));
    if (failure.count > 1) message.add("repeats", format("{} lines like it in all", failure.count));
    if (is_brief) return message;
    return message.add("killed", words.killed)
        .add("size", words.size)
        .add("why", words.why)
        .add("hint", printable_line(words.hint));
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
        .add("code", codes.of(code))
        .add("findings", objects)
        .add("reports_left_out", findings.reports_left_out);
}

} // namespace oomwhy
