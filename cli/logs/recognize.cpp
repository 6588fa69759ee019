#include "logs/recognize.h"

#include "base/text.h"
#include "logs/mention.h"
#include "logs/pattern_keywords.h"
#include "logs/report_collector.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t longest_quote = 240;
constexpr std::size_t quoted_before = 100;

const Pattern& pattern_of(std::size_t row) {
    static const std::vector<Pattern> patterns = [] {
        std::vector<Pattern> all;
        for (const Wording& wording : catalogue()) all.emplace_back(wording.pattern);
        return all;
    }();
    return patterns[row];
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

LoggedFailure failure_of(const Wording& wording, const PatternMatch& match, std::string_view line) {
    LoggedFailure failure = {wording.kind, wording.runtime, 0, excerpt(line, match.before.size()), match.size, 1};
    failure.capacity = match.capacity;
    failure.victim = match.victim;
    static const Regex job(R"((?-i)(StepId=|srun: Job )(?<id>[\d_+]+))");
    if (job.is_in(line)) failure.job = JobId::parse(job.group("id"));
    std::string_view fraction = match.figure;
    failure.figure = parse_integer(take_until(fraction, '.'));
    if (failure.figure && fraction.find_first_not_of('0') != npos) ++*failure.figure;
    return failure;
}

// A message that lies in one of two joined lines is left to that line.
bool belongs_to(const LineForm& form, const PatternMatch& match) {
    return form.source == LineForm::Source::own ||
           (match.before.size() < form.first_end && form.text.size() - match.after.size() > form.second_start);
}

int figure_count(const LoggedFailure& failure) {
    return (failure.size ? 1 : 0) + (failure.capacity ? 1 : 0) + (failure.figure ? 1 : 0);
}

// The first row that fits decides. But a mention leaves room for a sign of SIGKILL: "exit 137, perhaps OOM-killed".
std::optional<Recognized> recognize_form(const LineForm& form, const std::vector<std::size_t>& rows,
                                         std::string_view below) {
    const std::string_view above = form.quoted_above.empty() ? form.above : form.quoted_above;
    bool is_mentioned = false;
    for (const std::size_t row : rows) {
        const Wording& wording = catalogue()[row];
        if (is_mentioned && wording.kind.code != Code::sigkill) continue;
        const auto match = pattern_of(row).match(form.text);
        if (!match || !contains(above, wording.preceded_by)) continue;
        if (wording.kind.meaning == Meaning::harmless || !belongs_to(form, *match)) return std::nullopt;
        is_mentioned = is_mention(*match, above, below);
        if (is_mentioned) continue;
        if (wording.kind.meaning == Meaning::probable && !reports_failure(*match, above, below)) continue;
        return Recognized{row, form.source, failure_of(wording, *match, form.text), form.text};
    }
    return std::nullopt;
}

} // namespace

const KeywordSearch& log_keywords() {
    static const KeywordSearch search = [] {
        std::vector<std::vector<std::string>> all;
        for (const Wording& wording : catalogue()) all.push_back(pattern_keywords(wording.pattern));
        all.push_back({std::string(ReportCollector::keyword)});
        return KeywordSearch(all);
    }();
    return search;
}

std::optional<Recognized> recognize(const LineInLog& place) {
    std::vector<std::size_t> rows = log_keywords().all_in(place.with_neighbours());
    if (!rows.empty() && rows.back() == catalogue().size()) rows.pop_back();
    std::optional<Recognized> best;
    for (const LineForm& form : forms_of(place)) {
        auto found = recognize_form(form, rows, place.below);
        if (!found) continue;
        if (!best ||
            std::pair(found->row, -figure_count(found->failure)) < std::pair(best->row, -figure_count(best->failure))) {
            best = std::move(found);
        }
    }
    return best;
}

} // namespace oomwhy
