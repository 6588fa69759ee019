#include "logs/findings.h"

#include "base/text.h"
#include "model/code.h"

#include <algorithm>
#include <functional>

namespace oomwhy {

bool LoggedFailure::is_kill() const {
    return kind.code == MessageCode::undetermined || kind.code == MessageCode::over_memory_kill ||
           kind.code == MessageCode::oom_killed;
}

bool LoggedReport::is_kill() const {
    const auto cause = cause_of(codes.find(code));
    return cause && is_cause_of_kill(*cause);
}

bool LogFindings::has_kill_report() const {
    return std::any_of(reports.begin(), reports.end(), std::mem_fn(&LoggedReport::is_kill));
}

bool LogFindings::has_kill() const {
    return has_kill_report() || slurm_kill || (!failures.empty() && failures.front().is_kill());
}

std::string LogFindings::main_code() const {
    for (const LoggedReport& report : reports) {
        if (report.is_kill()) return report.code;
    }
    if (slurm_kill) return std::string(message_codes.of(slurm_kill->kind.code));
    for (const LoggedReport& report : reports) {
        const bool is_trouble = has_item("stalled,low-ulimit,tmpfs-full", report.code);
        if (is_trouble && !has_kill()) return report.code;
    }
    return failures.empty() ? "" : std::string(message_codes.of(failures.front().kind.code));
}

} // namespace oomwhy
