#include "logs/findings.h"

#include <algorithm>
#include <functional>

namespace oomwhy {

bool LoggedFailure::is_kill() const {
    return kind.code == Code::undetermined || kind.code == Code::over_memory_kill || kind.code == Code::oom_killed;
}

bool LoggedReport::is_kill() const {
    const auto cause = cause_of(code);
    return cause && is_cause_of_kill(*cause);
}

bool LogFindings::has_kill_report() const {
    return std::any_of(reports.begin(), reports.end(), std::mem_fn(&LoggedReport::is_kill));
}

bool LogFindings::has_kill() const {
    return has_kill_report() || slurm_kill || (!failures.empty() && failures.front().is_kill());
}

std::optional<Code> LogFindings::main_code() const {
    for (const LoggedReport& report : reports) {
        if (report.is_kill()) return report.code;
    }
    if (slurm_kill) return slurm_kill->kind.code;
    for (const LoggedReport& report : reports) {
        const bool is_trouble =
            report.code == Code::stalled || report.code == Code::low_ulimit || report.code == Code::tmpfs_full;
        if (is_trouble && !has_kill()) return report.code;
    }
    return failures.empty() ? std::nullopt : std::optional(failures.front().kind.code);
}

} // namespace oomwhy
