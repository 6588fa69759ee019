#include "children/warning_signal.h"

#include "base/escape.h"
#include "base/text.h"
#include "node/proc.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

// The user's, in the job's other steps or in this one.
std::vector<ProcessStatus> processes_of(const CgroupReader& cgroups, bool of_other_steps) {
    std::vector<ProcessStatus> processes;
    for (const std::string& cgroup : cgroups.source()->subtree(cgroups.paths()->job)) {
        if (is_within(cgroup, cgroups.paths()->step) == of_other_steps) continue;
        for (const pid_t pid : read_pids(*cgroups.source(), cgroup)) {
            const auto status = ::kill(pid, 0) == 0 ? read_process_status(pid) : std::nullopt;
            if (status && status->name != "slurmstepd") processes.push_back(*status);
        }
    }
    return processes;
}

// Bash with a trap for EXIT catches every signal that would end it, runs that trap, and ends all the same.
bool catches_all_that_would_end_it(const ProcessStatus& process) {
    return process.catches(SIGILL) && process.catches(SIGVTALRM) && process.catches(SIGSYS);
}

bool has_handler(const ProcessStatus& process, int signal) {
    if (!process.catches(signal) || !catches_all_that_would_end_it(process)) return process.catches(signal);
    const std::string directory = "/proc/" + std::to_string(process.pid);
    std::array<char, 256> program{};
    if (::readlink((directory + "/exe").c_str(), program.data(), program.size() - 1) < 0 ||
        !ends_with(program.data(), "/bash")) {
        return true;
    }
    // Bash keeps its script open under this number.
    const auto file = Descriptor::open(directory + "/fd/255", O_RDONLY | O_NONBLOCK | O_NOCTTY);
    const bool is_script = file && ::lseek(file->number(), 0, SEEK_SET) == 0;
    std::string script = (is_script ? read_rest(*file, "") : read_file(directory + "/cmdline")).optional().value_or("");
    std::replace(script.begin(), script.end(), '\0', '\n');
    return script_sets_trap(script, signal, signal_name(signal));
}

} // namespace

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

std::vector<std::string> send_warning_signal(const Step& step, const CgroupReader& cgroups, const TaskTable& tasks) {
    constexpr std::size_t most_names = 3;
    const int signal = step.settings.warning.signal;
    // srun only passes the signal on.
    const std::vector<ProcessStatus> others = processes_of(cgroups, true);
    const bool srun_would_harm = !others.empty() && std::none_of(others.begin(), others.end(), [&](const auto& one) {
        return has_handler(one, signal);
    });
    const auto handles = [&](const ProcessStatus& one) {
        // Most releases of srun catch nothing: they block the signal, and a thread waits for it.
        return one.name == "srun" ? (one.catches(signal) || one.blocks(signal)) && !srun_would_harm
                                  : has_handler(one, signal);
    };
    const std::vector<pid_t> own = tasks.running_pids();
    std::vector<std::string> names;
    for (const ProcessStatus& receiver : choose_receivers(processes_of(cgroups, false), own, signal, handles)) {
        const bool is_task = std::count(own.begin(), own.end(), receiver.pid) != 0;
        const std::string name = !is_task          ? in_quotes(receiver.name)
                                 : step.is_batch() ? "its script"
                                                   : "the step's tasks there";
        const bool is_new = names.size() < most_names && std::count(names.begin(), names.end(), name) == 0;
        if (::kill(receiver.pid, signal) == 0 && is_new) names.push_back(name);
    }
    return names;
}

} // namespace oomwhy
