#include "logs/scanner.h"

#include "base/text.h"
#include "logs/recognize.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A line is examined whole if it ends within this much of a keyword.
constexpr std::size_t reach_before = 512;
constexpr std::size_t reach_after = 512;
// On a side where it does not, only this much is examined, since such a line may hold any number of keywords.
constexpr std::size_t reach_in_long_line = 256;
// The next look at such a line overlaps this one, in case a message was cut in two.
constexpr std::size_t overlap = 200;
// How much of the text around a line is its context.
constexpr std::size_t reach_above = 1024;
constexpr std::size_t reach_below = 512;
// Clues are slow to seek, so they are sought only at the first lines of each wording.
constexpr std::uint64_t most_lines_for_clues = 20;

std::optional<JobId> job_in(std::string_view line) {
    static const Regex job(R"((?-i)(StepId=|srun: Job )(?<id>[\d_+]+))");
    return job.is_in(line) ? JobId::parse(job.group("id")) : std::nullopt;
}

// One failure often prints several lines, as Go's does.
bool is_same_failure(const LoggedFailure& a, const LoggedFailure& b) {
    if (a.kind.code != b.kind.code) return false;
    return a.is_kill() ? a.kind.code == Code::oom_killed || a.kind.what == b.kind.what
                       : a.kind.code == Code::sigkill || (a.kind.what == b.kind.what && a.kind.cure == b.kind.cure);
}

// The first explains most. A refusal is often only the last word of a failure that another line names.
enum class Rank { kill, named, refusal, probably_named, probable_refusal, sigkill, waiting };

Rank rank(const LoggedFailure& failure) {
    if (failure.is_kill()) return Rank::kill;
    if (failure.kind.code == Code::sigkill) return Rank::sigkill;
    if (failure.kind.code == Code::steps_wait) return Rank::waiting;
    const bool is_refusal = failure.kind.code == Code::alloc_failed;
    if (failure.kind.meaning == Meaning::certain) return is_refusal ? Rank::refusal : Rank::named;
    return is_refusal ? Rank::probable_refusal : Rank::probably_named;
}

// Of a failure's wordings, the catalogue's first is the one that says most.
void choose_failures(std::map<std::size_t, LoggedFailure>& by_row, LogFindings& findings) {
    const bool has_other_kill = std::any_of(by_row.begin(), by_row.end(), [](const auto& entry) {
        return entry.second.kind.meaning == Meaning::other_kill;
    });
    Rank best = Rank::sigkill;
    for (const auto& entry : by_row) best = std::min(best, rank(entry.second));
    std::vector<LoggedFailure>& failures = findings.failures;
    for (auto& entry : by_row) {
        LoggedFailure& failure = entry.second;
        const auto is_same = [&](const LoggedFailure& other) { return is_same_failure(failure, other); };
        if (failure.kind.code == Code::sigkill && has_other_kill) continue;
        if (failure.kind.meaning != Meaning::certain && rank(failure) > best) continue;
        if (failure.kind.code == Code::steps_wait) {
            findings.waiting_step = std::move(failure);
        } else if (failure.kind.code == Code::undetermined) {
            // Slurm's vaguer lines come after its sampled kill in the catalogue, and add nothing to that.
            if (!findings.has_kill()) findings.slurm_kill = std::move(failure);
        } else if (std::none_of(failures.begin(), failures.end(), is_same)) {
            failures.push_back(std::move(failure));
        }
    }
    std::stable_sort(failures.begin(), failures.end(), [](const LoggedFailure& a, const LoggedFailure& b) {
        return std::pair(rank(a), a.line_number) < std::pair(rank(b), b.line_number);
    });
}

} // namespace

void LogScanner::add(std::string_view bytes) {
    filter_.append(notebook_.filter(bytes), text_);
    if (text_.size() <= reach_after + reach_below) return;
    search_until(text_.size() - reach_after - reach_below);

    const std::size_t done = searched_ - std::min(searched_, reach_before + reach_above);
    count_lines_until(done);
    text_.erase(0, done);
    searched_ -= done;
    counted_ -= done;
    explained_ -= std::min(explained_, done);
}

void LogScanner::count_lines_until(std::size_t position) {
    const std::string_view text = std::string_view(text_).substr(0, position);
    for (std::size_t at = text.find('\n', counted_); at != npos; at = text.find('\n', at + 1)) ++line_number_;
    counted_ = std::max(counted_, position);
}

void LogScanner::search_until(std::size_t limit) {
    const std::string_view text = text_;
    while (searched_ < limit) {
        const std::size_t distance = known_.keywords.first_in(text.substr(searched_, limit - searched_), search_state_);
        if (distance == npos) {
            searched_ = limit;
            return;
        }
        const std::size_t found = searched_ + distance;
        const std::size_t earliest = std::max(explained_, found - std::min(found, reach_before));
        const std::size_t latest = std::min(text.size(), found + reach_after);
        std::size_t start = found, end = found;
        while (start > earliest && !is_line_break(text[start - 1])) --start;
        while (end < latest && !is_line_break(text[end])) ++end;
        if (start + reach_before == found) start = found - reach_in_long_line;
        const bool is_cut = end == found + reach_after;
        if (is_cut) end = found + reach_in_long_line;

        count_lines_until(found);
        const auto finding_end = examine(start, end);
        explained_ = finding_end.value_or(explained_);
        searched_ = finding_end.value_or(is_cut ? end - overlap : end);
        search_state_ = 0;
    }
}

std::optional<std::size_t> LogScanner::examine(std::size_t start, std::size_t end) {
    const std::string_view text = text_;
    const std::size_t above = std::min(start, reach_above);
    const LineInLog place = {text.substr(start - above, above), text.substr(start, end - start),
                             text.substr(end, reach_below)};
    if (reports_.add(place.line, line_number_)) return end;
    auto found = recognize(known_, place);
    if (!found) return std::nullopt;
    found->failure.line_number = line_number_ - (found->joined == Joined::previous ? 1 : 0);
    const auto [entry, is_new] = by_row_.try_emplace(found->row, found->failure);
    LoggedFailure& kept = entry->second;
    if (!is_new) ++kept.count;
    if (is_new || (kept.kind.code == Code::alloc_failed && kept.count <= most_lines_for_clues)) {
        found->failure.count = kept.count;
        found->failure.job = job_in(found->text);
        if (follow_clues(known_, *found, place) || is_new) kept = found->failure;
    }
    if (found->joined != Joined::next) return end;
    return static_cast<std::size_t>(place.next().data() - text.data()) + place.next().size();
}

LogFindings LogScanner::finish(std::string file) {
    filter_.append(notebook_.finish(), text_);
    search_until(text_.size());
    count_lines_until(text_.size());
    LogFindings findings;
    findings.file = std::move(file);
    findings.line_count = line_number_ - (text_.empty() || text_.back() == '\n' ? 1 : 0);
    reports_.move_to(findings);
    choose_failures(by_row_, findings);
    return findings;
}

} // namespace oomwhy
