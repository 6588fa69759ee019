#include "submitting/task_sizes.h"

#include "base/arguments.h"
#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "slurm/program.h"
#include "terminal/output.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace oomwhy {
namespace {

// Well before the tasks may start: 26.05 would lower the limit of one that runs.
constexpr std::chrono::seconds longest_updates{30};

// "Submitted batch job 42 on cluster c" or "42;c"
std::optional<std::uint32_t> submitted_id(std::string_view line) {
    consume(line, "Submitted batch job ");
    return parse_integer<std::uint32_t>(line.substr(0, line.find_first_of("; ")));
}

void size_tasks(std::uint32_t array, const SbatchCall& call, const SizedCall& sized) {
    if (const auto cluster = call.value("--clusters")) ::setenv("SLURM_CLUSTERS", cluster->c_str(), 1);
    const char* option = sized.request->per == MemoryRequest::Per::cpu ? "MinMemoryCPU" : "MinMemoryNode";
    limit_time_of_programs(longest_updates);
    try {
        for (const auto& [size, tasks] : sized.smaller_tasks)
            output_of({"scontrol", "update", format("JobId={}_[{}]", array, tasks),
                       format("{}={}", option, size.whole_mib())});
    } catch (const SlurmError& error) {
        warn(format("some tasks keep {}, because {}", request_phrase(*sized.request), error.what()));
    }
    try {
        if (!call.has("--hold")) output_of({"scontrol", "update", format("JobId={}", array), "StartTime=now"});
    } catch (const SlurmError& error) {
        warn(format("the tasks wait for a minute, because {}", error.what()));
    }
}

} // namespace

int become_sbatch(const std::string& path, std::vector<std::string> words) {
    constexpr int status_of_unusable_command = 126;
    words.insert(words.begin(), "sbatch");
    ::execvp(path.c_str(), pointers_to(words).data());
    warn(format("cannot run {}: {}", printable(path, 200), std::strerror(errno)));
    return status_of_unusable_command;
}

int submit_and_size_tasks(const std::string& path, const std::vector<std::string>& words, const SbatchCall& call,
                          const SizedCall& sized) {
    std::array<int, 2> ends{};
    const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot run sbatch");
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGTERM); // With --wait, whoever ends this means sbatch.
        ::dup2(ends[1], STDOUT_FILENO);
        std::_Exit(become_sbatch(path, words));
    }
    ::close(ends[1]);
    FILE* output = ::fdopen(ends[0], "r");
    std::array<char, 4096> line{};
    for (bool has_id = false; std::fgets(line.data(), line.size(), output) != nullptr;) {
        const auto array = has_id ? std::nullopt : submitted_id(trim(line.data()));
        has_id = has_id || array;
        if (array) size_tasks(*array, call, sized);
        std::fputs(line.data(), stdout);
        std::fflush(stdout);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) std::raise(WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

} // namespace oomwhy
