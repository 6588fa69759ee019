#include "decisions/step_end.h"

#include "base/signals.h"
#include "base/text.h"
#include "policy/sizing.h"
#include "text/notes.h"
#include "text/report.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

template <typename Test> bool any_task(const StepEnd& end, Test test) {
    return std::any_of(end.wait_statuses.begin(), end.wait_statuses.end(),
                       [&](const auto& task) { return test(task.second); });
}

// It may then have failed for want of address space.
bool failed_by_itself(int wait_status) {
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    return signal == 0 ? WEXITSTATUS(wait_status) != 0 : signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS;
}

std::optional<Finding> failure_with_no_kill(const Step& step, const StepEnd& end) {
    if (end.full_tmpfs) return *end.full_tmpfs;
    const Reading<Bytes>& allocated = step.allocation.step;
    const auto lowest = std::min_element(step.ulimits.begin(), step.ulimits.end(),
                                         [](const LowUlimit& a, const LowUlimit& b) { return a.limit < b.limit; });
    if (!any_task(end, failed_by_itself) || !allocated || lowest == step.ulimits.end() || lowest->limit >= *allocated)
        return std::nullopt;
    return LowUlimit{lowest->source, lowest->limit, *allocated};
}

std::optional<std::string> incomplete_results(const Step& step, const KillTally& kills, const StepEnd& end) {
    for (const auto& [rank, status] : end.wait_statuses) {
        if (status == 0 && kills.tasks.count(rank) != 0) return incomplete_note(step.where, rank);
    }
    if (!kills.has_unknown_task || end.wait_statuses.empty() || end.has_failed_task()) return std::nullopt;
    return incomplete_note(step.where, std::nullopt);
}

std::optional<MemoryRequest> request_to_advise(const Step& step, const Peak& peak) {
    if ((step.is_batch() ? step.job_node_count : step.node_count) != 1) return std::nullopt; // Others may need more.
    const Bytes wanted = request_for_peak(peak);
    const auto& request = step.allocation.request;
    const auto& allocated = step.is_batch() ? step.allocation.job : step.allocation.step;
    // It has just run within its allocation, which is also known to be allowed, unless swap held the rest.
    if (allocated && *allocated > Bytes() && wanted >= *allocated && peak.size <= *allocated) return std::nullopt;
    const bool is_divided =
        request && request->per != MemoryRequest::Per::node && allocated && *allocated > request->size;
    return is_divided ? MemoryRequest{request->per, round_up_request(request->size.scaled(wanted, *allocated))}
                      : MemoryRequest{MemoryRequest::Per::node, wanted};
}

} // namespace

bool StepEnd::has_failed_task() const {
    return any_task(*this, [](int status) { return status != 0; });
}

bool StepEnd::was_terminated() const {
    return any_task(*this, [](int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM; });
}

std::optional<std::uint32_t> lost_task(const KillTally& kills, const std::map<std::uint32_t, int>& wait_statuses) {
    for (const auto& [rank, status] : wait_statuses) {
        if (ending_signal(status) == SIGKILL && (kills.tasks.count(rank) != 0 || kills.has_unknown_task)) return rank;
    }
    return std::nullopt;
}

ClosingLines closing_lines(const Step& step, const StepIncidents& incidents, const StepEnd& end) {
    const KillTally& kills = incidents.kills();
    std::vector<std::string> lines;
    std::vector<Event> events;
    if (const auto failure = kills.processes == 0 ? failure_with_no_kill(step, end) : std::nullopt) {
        const Incident incident = {step.where, *failure};
        lines.push_back(report_text(incident));
        events.push_back(to_event(incident, lines.back()));
    }
    if (kills.processes > 1) {
        lines.push_back(total_note(step.where, kills.processes, kills.is_exact));
        events.push_back(
            {EventKind::total, lines.back(), {}, {}, kills.is_exact ? std::optional(kills.processes) : std::nullopt});
    }
    if (const auto cure = incidents.unreported_cure()) lines.push_back(cure_for_all_note(*cure));
    if (auto note = incomplete_results(step, kills, end)) lines.push_back(*std::move(note));
    if (end.usage) {
        // A step that failed may not have reached its peak.
        const bool can_advise = end.usage->peak && kills.processes == 0 && !end.has_failed_task();
        lines.push_back(
            usage_note(step.where, *end.usage, can_advise ? request_to_advise(step, *end.usage->peak) : std::nullopt));
    }
    return {join(lines, "\n"), events};
}

} // namespace oomwhy
