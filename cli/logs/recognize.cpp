#include "logs/recognize.h"

#include "base/escape.h"
#include "base/text.h"
#include "logs/mention.h"
#include "logs/report_collector.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t widest_terminal = 400;
constexpr std::size_t narrowest_terminal = 40;
constexpr std::size_t longest_quote = 240;
constexpr std::size_t quoted_before = 100;

// A form in which a line may hold a message.
struct LineForm {
    std::string text;
    std::string_view above;        // In the log.
    std::string quoted_above = {}; // The earlier lines of the same quotation.
    Joined joined = Joined::none;
    std::size_t first_end = 0, second_start = 0; // Of two joined lines. A message must be in both.
};

// {"stderr": "Traceback:\n  File \"a.py\"\n\u001b[31mMemoryError\u001b[0m\n"}, at any depth of quoting.
std::string unescaped(std::string_view line) {
    static const Regex sequence(R"(\\++((?<break>[nr])|(?<tab>t)|(?<quote>["'])|(u001b|x1b|033)\[[\d;]*m))");
    std::string text;
    while (const auto found = line.empty() ? std::nullopt : sequence.find(line)) {
        const auto start = static_cast<std::size_t>(found->data() - line.data());
        text.append(line.substr(0, start));
        if (!sequence.group("break").empty()) text += '\n';
        if (!sequence.group("tab").empty()) text += ' ';
        // In the first line they still tell the quotation's own quotes from those inside it.
        if (!sequence.group("quote").empty()) text += contains(text, "\n") ? sequence.group("quote") : *found;
        line.remove_prefix(start + found->size());
    }
    return text.append(line);
}

void add_own_forms(const LineInLog& place, std::vector<LineForm>& forms) {
    const std::string text = contains(place.line, "\\") ? unescaped(place.line) : std::string(place.line);
    if (!contains(text, "\n") || introduces_mention(std::string_view(text).substr(0, text.find('\n')))) {
        forms.push_back({contains(text, "\n") ? std::string(place.line) : text, place.above});
        return;
    }
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view above(text.data(), text.size() - rest.size());
        const std::string_view line = take_until(rest, '\n');
        if (!line.empty()) forms.push_back({std::string(line), place.above, std::string(above)});
    }
}

void add_joined_forms(std::string_view first, std::string_view second, std::string_view above, Joined joined,
                      std::vector<LineForm>& forms) {
    if (trim(first).empty() || trim(second).empty() || first.size() > widest_terminal) return;
    if (contains(joined == Joined::next ? second : first, ReportCollector::keyword)) return;
    // A line that no terminal can have cut is still joined between words, but by "\n", which no pattern's gap spans.
    const bool is_wide = first.size() >= std::max(narrowest_terminal, second.size());
    const auto add = [&](std::string_view head, std::string_view joint, std::string_view tail) {
        forms.push_back(
            {std::string(head).append(joint).append(tail), above, {}, joined, head.size(), head.size() + joint.size()});
    };
    add(first.substr(0, first.find_last_not_of(" \t") + 1), is_wide ? " " : "\n", trim(second));
    if (is_wide) add(first, "", second);
}

// The line itself, or each line of a text that it quotes with "\n"; then the line joined to each of its neighbours.
std::vector<LineForm> forms_of(const LineInLog& place) {
    std::vector<LineForm> forms;
    add_own_forms(place, forms);
    if (const std::string_view previous = place.previous(); !previous.empty()) {
        const std::string_view above =
            place.above.substr(0, static_cast<std::size_t>(previous.data() - place.above.data()));
        add_joined_forms(previous, place.line, above, Joined::previous, forms);
    }
    add_joined_forms(place.line, place.next(), place.above, Joined::next, forms);
    return forms;
}

// The part of a line around the message that begins at `start`, cut between UTF-8 characters.
std::string excerpt(std::string_view line, std::size_t start) {
    const auto boundary = [&](std::size_t at) {
        for (int step = 0; step < 3 && at < line.size() && (line[at] & 0xc0) == 0x80; ++step) ++at;
        return std::min(at, line.size());
    };
    const std::size_t from = line.size() > longest_quote && start > quoted_before ? boundary(start - quoted_before) : 0;
    const std::size_t to = boundary(from + longest_quote);
    std::string text(trim(line.substr(from, to - from)));
    std::replace(text.begin(), text.end(), '\n', ' ');
    return (from > 0 ? "..." : "") + text + (to < line.size() ? "..." : "");
}

LoggedFailure failure_of(const MessageKind& kind, std::string_view runtime, const PatternMatch& match,
                         std::string_view line) {
    LoggedFailure failure = {kind, runtime, 0, excerpt(line, match.before.size()), match.size, 1};
    failure.capacity = match.capacity;
    failure.victim = match.victim;
    std::string_view fraction = match.figure;
    failure.figure = parse_integer(take_until(fraction, '.'));
    if (failure.figure && fraction.find_first_not_of('0') != npos) ++*failure.figure;
    return failure;
}

// A message that lies in one of two joined lines is left to that line.
bool belongs_to(const LineForm& form, const PatternMatch& match) {
    return form.joined == Joined::none ||
           (match.before.size() < form.first_end && form.text.size() - match.after.size() > form.second_start);
}

int figure_count(const LoggedFailure& failure) {
    return (failure.size ? 1 : 0) + (failure.capacity ? 1 : 0) + (failure.figure ? 1 : 0);
}

// The first wording that fits decides. But a mention leaves room for a sign of SIGKILL: "exit 137, perhaps OOM-killed".
std::optional<Recognized> recognize_form(const Catalogue& known, const LineForm& form,
                                         const std::vector<std::size_t>& rows, std::string_view below) {
    const std::string_view above = form.quoted_above.empty() ? form.above : form.quoted_above;
    bool is_mentioned = false;
    for (const std::size_t row : rows) {
        const auto [stanza, wording] = known.wordings[row];
        if (is_mentioned && stanza->kind.code != Code::sigkill) continue;
        const auto match = wording->pattern.match(form.text);
        if (!match || !contains(above, wording->above)) continue;
        if (stanza->kind.meaning == Meaning::harmless || !belongs_to(form, *match)) return std::nullopt;
        is_mentioned = is_mention(*match, above, below);
        if (is_mentioned) continue;
        if (stanza->kind.meaning == Meaning::probable && !reports_failure(*match, above, below)) continue;
        return Recognized{row, form.joined, failure_of(stanza->kind, wording->runtime, *match, form.text), form.text};
    }
    return std::nullopt;
}

// A setting, a runtime's heap or a kill leaves no doubt. GPU libraries word a failure of either memory alike.
bool may_correct(Code clue, const MessageKind& kind) {
    if (!kind.setting.empty()) return false;
    if (kind.code == Code::gpu_memory) return clue == Code::alloc_failed;
    if (kind.code == Code::alloc_failed) return clue != Code::alloc_failed;
    return kind.code == Code::app_limit && clue != Code::alloc_failed;
}

// A runtime's own message, or the system's, means the same in every program.
bool depends_on_program(const LoggedFailure& failure, std::string_view line) {
    static const Regex by_system(R"([:,] Cannot allocate memory\W*$|errno\W{0,3}12\b|ENOMEM|bad_alloc|\bmmap)");
    return (failure.runtime == "any" || failure.runtime == "C") && !by_system.is_in(line);
}

// Why `example` would not give `stanza`. Empty if it would.
std::string example_problem(const Catalogue& known, const Stanza& stanza, const std::string& example) {
    const std::string text = example + '\n';
    const Stanza* taker = nullptr;
    bool matches = false;
    for (const LineInLog& place : lines_in(text)) {
        for (const Wording& wording : stanza.wordings) matches = matches || wording.pattern.match(place.line);
        auto found = recognize(known, place);
        if (!found) continue;
        const auto clue = follow_clues(known, *found, place);
        taker = clue ? known.clues[*clue].first : known.wordings[found->row].first;
        if (taker == &stanza) return {};
    }
    if (!matches) return "no match fits it";
    if (taker != nullptr) return "the stanza at " + printable(taker->place, npos) + " takes it";
    if (stanza.kind.meaning == Meaning::harmless) return {};
    return "a match fits it, but it lacks that one's keyword or text above, or reads as a warning or a mention "
           "(then put !.* before the pattern, and .* after it)";
}

} // namespace

std::string_view LineInLog::previous() const {
    if (!ends_with(above, "\n")) return {};
    std::string_view text = above.substr(0, above.size() - (ends_with(above, "\r\n") ? 2 : 1));
    text.remove_prefix(static_cast<std::size_t>(text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_break)));
    return text.size() <= widest_terminal ? text : std::string_view();
}

std::string_view LineInLog::next() const {
    std::string_view text = below;
    if (!consume(text, "\n") && !consume(text, "\r\n")) return {};
    text =
        text.substr(0, static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_line_break) - text.begin()));
    return text.size() <= widest_terminal ? text : std::string_view();
}

std::optional<Recognized> recognize(const Catalogue& known, const LineInLog& place) {
    const std::string_view previous = place.previous(), next = place.next();
    const char* const start = (previous.empty() ? place.line : previous).data();
    const std::string_view last = next.empty() ? place.line : next;
    std::vector<std::size_t> rows =
        known.keywords.all_in({start, static_cast<std::size_t>(last.data() - start) + last.size()});
    if (!rows.empty() && rows.back() == known.wordings.size()) rows.pop_back();
    std::optional<Recognized> best;
    for (const LineForm& form : forms_of(place)) {
        auto found = recognize_form(known, form, rows, place.below);
        if (!found) continue;
        if (!best ||
            std::pair(found->row, -figure_count(found->failure)) < std::pair(best->row, -figure_count(best->failure))) {
            best = std::move(found);
        }
    }
    return best;
}

std::optional<std::size_t> follow_clues(const Catalogue& known, Recognized& found, const LineInLog& place) {
    LoggedFailure& failure = found.failure;
    const bool may_look_around = depends_on_program(failure, found.text);
    for (std::size_t row = 0; row < known.clues.size(); ++row) {
        const auto [stanza, clue] = known.clues[row];
        const bool is_around = clue->reach == Clue::Reach::around;
        if (!may_correct(stanza->kind.code, failure.kind) || (is_around && !may_look_around)) continue;
        const bool is_in_line = clue->expression.is_in(found.text);
        const bool is_below =
            may_look_around && clue->reach != Clue::Reach::line && clue->expression.is_in(place.below);
        if (!is_in_line && !is_below && !(is_around && clue->expression.is_in(place.above))) continue;

        const bool is_sure = is_in_line && clue->reach == Clue::Reach::line && failure.kind.meaning == Meaning::certain;
        failure.kind = stanza->kind;
        if (!stanza->runtime.empty()) failure.runtime = stanza->runtime;
        if (!is_sure && failure.kind.meaning == Meaning::certain) failure.kind.meaning = Meaning::inferred;
        return row;
    }
    return std::nullopt;
}

std::vector<LineInLog> lines_in(std::string_view text) {
    std::vector<LineInLog> places;
    for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != npos; start = end + 1) {
        places.push_back({text.substr(0, start), text.substr(start, end - start), text.substr(end)});
    }
    return places;
}

std::vector<Failure> failed_examples(const Catalogue& known, const Stanza& stanza) {
    std::vector<Failure> failures;
    for (const std::string& example : stanza.examples) {
        const std::string problem = example_problem(known, stanza, example);
        if (!problem.empty())
            failures.push_back({stanza.place, "the example " + in_quotes(example) + " fails: " + problem});
    }
    return failures;
}

} // namespace oomwhy
