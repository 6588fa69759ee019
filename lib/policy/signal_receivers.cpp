#include "policy/signal_receivers.h"

#include "base/text.h"

#include <algorithm>
#include <csignal>

namespace oomwhy {

std::vector<ProcessStatus> choose_receivers(const std::vector<ProcessStatus>& processes,
                                            const std::vector<pid_t>& tasks, int signal,
                                            const std::function<bool(const ProcessStatus&)>& handles) {
    std::vector<ProcessStatus> own;
    std::copy_if(processes.begin(), processes.end(), std::back_inserter(own),
                 [&](const ProcessStatus& one) { return std::count(tasks.begin(), tasks.end(), one.pid) != 0; });
    std::vector<ProcessStatus> candidates = own;
    std::vector<ProcessStatus> receivers;
    for (std::size_t next = 0; next < std::min(candidates.size(), processes.size()); ++next) {
        const ProcessStatus candidate = candidates[next];
        if (handles(candidate)) {
            receivers.push_back(candidate);
        } else {
            std::copy_if(processes.begin(), processes.end(), std::back_inserter(candidates),
                         [&](const ProcessStatus& one) { return one.parent == candidate.pid; });
        }
    }
    return receivers.empty() && (signal == SIGTERM || signal == SIGINT) ? own : receivers;
}

bool catches_all_that_would_end_it(const ProcessStatus& process) {
    return process.catches(SIGILL) && process.catches(SIGVTALRM) && process.catches(SIGSYS);
}

// "trap 'save; exit 1' TERM SIGUSR1", whose first argument may span lines.
bool script_sets_trap(std::string_view script, int signal, std::string_view signal_name) {
    std::string text = lower_case(script);
    std::replace(text.begin(), text.end(), ';', '\n');
    const std::string name = lower_case(signal_name);
    for (std::size_t at = 0; (at = text.find("trap ", at)) != npos; ++at) {
        const std::size_t line = text.rfind('\n', at) + 1;
        if (starts_with(trim(std::string_view(text).substr(line, at - line)), "#")) continue;
        std::string_view rest = trim(std::string_view(text).substr(at + 4));
        if (starts_with(rest, "'") || starts_with(rest, "\"")) {
            const char quote = rest.front();
            rest.remove_prefix(1);
            take_until(rest, quote);
        }
        for (std::string_view words = take_until(rest, '\n'); !trim(words).empty();) {
            const std::string word(take_word(words));
            if (word == name || "sig" + word == name || word == std::to_string(signal)) return true;
        }
    }
    return false;
}

} // namespace oomwhy
