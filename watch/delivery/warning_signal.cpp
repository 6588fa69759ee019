#include "delivery/warning_signal.h"

#include "base/escape.h"
#include "base/text.h"
#include "evidence/proc/processes.h"
#include "policy/signal_receivers.h"

#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

// The user's, in the job's other steps or in this one.
std::vector<ProcessStatus> processes_of(const WatchedCgroups& cgroups, bool of_other_steps) {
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

std::vector<std::string> send_warning_signal(const Step& step, const WatchedCgroups& cgroups, const TaskTable& tasks) {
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
