#include "logs/clues.h"

#include "base/text.h"
#include "logs/regex.h"

#include <deque>

namespace oomwhy {
namespace {

const Regex& expression_of(std::size_t row) {
    static const std::deque<Regex> expressions = [] {
        std::deque<Regex> all;
        for (const Clue& clue : clues()) all.emplace_back(clue.expression);
        return all;
    }();
    return expressions[row];
}

// A setting, a runtime's heap or a kill leaves no doubt. GPU libraries word a failure of either memory alike.
bool may_correct(const Clue& clue, const MessageKind& kind) {
    if (!kind.setting.empty()) return false;
    if (kind.code == Code::gpu_memory) return clue.kind.code == Code::alloc_failed;
    if (kind.code == Code::alloc_failed) return clue.kind.code != Code::alloc_failed;
    return kind.code == Code::app_limit && clue.kind.code != Code::alloc_failed;
}

// A runtime's own message, or the system's, means the same in every program.
bool depends_on_program(const LoggedFailure& failure, std::string_view line) {
    static const Regex by_system(R"([:,] Cannot allocate memory\W*$|errno\W{0,3}12\b|ENOMEM|bad_alloc|\bmmap)");
    return (failure.runtime == "any" || failure.runtime == "C") && !by_system.is_in(line);
}

} // namespace

std::optional<Clued> follow_clues(const LoggedFailure& failure, std::string_view line, const LineInLog& place) {
    const bool may_look_around = depends_on_program(failure, line);
    for (std::size_t row = 0; row < clues().size(); ++row) {
        const Clue& clue = clues()[row];
        if (!may_correct(clue, failure.kind) || (clue.reach == Reach::passage && !may_look_around)) continue;
        const Regex& expression = expression_of(row);
        const bool is_in_line = expression.is_in(line);
        const bool is_below = may_look_around && clue.reach != Reach::line && expression.is_in(place.below);
        if (!is_in_line && !is_below && !(clue.reach == Reach::passage && expression.is_in(place.above))) continue;

        Clued clued = {row, failure};
        clued.failure.kind = clue.kind;
        if (!clue.runtime.empty()) clued.failure.runtime = clue.runtime;
        const bool is_sure = is_in_line && clue.reach == Reach::line && failure.kind.meaning == Meaning::certain;
        if (!is_sure && clue.kind.meaning == Meaning::certain) clued.failure.kind.meaning = Meaning::inferred;
        return clued;
    }
    return std::nullopt;
}

} // namespace oomwhy
