#include "auto_size.h"

#include "base/arguments.h"
#include "base/file.h"
#include "base/text.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

struct Sbatch {
    bool is_to_be_sized = false, site_allows_retry = false, is_unanswered = false;
    std::vector<std::string> words;
    std::map<std::string, std::optional<std::string>> own_sizes; // The variables that were set, as they were.
};

Sbatch& this_sbatch() {
    static auto* const sbatch = new Sbatch;
    return *sbatch;
}

std::vector<std::string> strings_in(std::string_view bytes) {
    std::vector<std::string> strings;
    while (!bytes.empty()) strings.emplace_back(take_until(bytes, '\0'));
    return strings;
}

// Until the end, or nothing.
std::optional<std::string> read_in_time(const Descriptor& pipe) {
    const Time deadline = clock_now() + longest_sizing;
    std::string bytes;
    for (HeldFile::Buffer buffer;;) {
        pollfd readable = {pipe.number(), POLLIN, 0};
        if (::poll(&readable, 1, static_cast<int>(std::max(deadline - clock_now(), Time()).count())) != 1) return {};
        const ssize_t size = ::read(pipe.number(), buffer.data(), buffer.size());
        if (size <= 0) return bytes;
        bytes.append(buffer.data(), static_cast<std::size_t>(size));
    }
}

// What the command prints. It is the user's own process, as sbatch is.
Reading<std::string> ask_command(std::vector<std::string> words) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return Failure::of_errno("pipe", errno);
    const Descriptor ours(ends[0]);
    Descriptor theirs(ends[1]);
    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, theirs.number(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, OOMWHY_COMMAND_PATH, &files, nullptr, pointers_to(words).data(), environ);
    ::posix_spawn_file_actions_destroy(&files);
    if (error != 0) return Failure::of_errno(OOMWHY_COMMAND_PATH, error);
    theirs = {};
    const auto answer = read_in_time(ours);
    if (!answer) ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, answer ? 0 : WNOHANG); // A file server can hold it even then.
    if (!answer) return Failure{OOMWHY_COMMAND_PATH, "it did not answer in time"};
    return *answer;
}

// "a=1 b=2"
std::optional<std::string> value_in_plan(std::string_view plan, std::string_view key) {
    while (!plan.empty()) {
        std::string_view value = take_until(plan, ' ');
        if (take_until(value, '=') == key) return std::string(value);
    }
    return std::nullopt;
}

// "7:20M,35M,12:1G" has the inputs of tasks 7, 8 and 12.
std::string_view input_of_task(std::string_view list, std::uint32_t task) {
    for (std::uint32_t index = 0; !list.empty(); ++index) {
        std::string_view size = take_until(list, ',');
        if (contains(size, ":")) index = parse_integer<std::uint32_t>(take_until(size, ':')).value_or(index);
        if (index == task) return size;
    }
    return {};
}

std::string plan_of_batch_step(spank_t spank, const StepStart& start) {
    std::string plan = job_variable(spank, plan_variable).value_or("");
    if (!plan.empty() && start.where.array_task) {
        std::string inputs(longest_inputs + 1, '\0');
        spank_getenv(spank, inputs_variable, inputs.data(), longest_inputs);
        const std::string_view input = input_of_task(inputs.c_str(), *start.where.array_task);
        if (!input.empty()) plan.append(" input=").append(input.substr(0, 24));
    }
    // A job that this one submits is sized only if it asks.
    for (const char* name : {plan_variable, inputs_variable, job_plan_variable}) spank_unsetenv(spank, name);
    if (plan.empty()) return plan;
    for (const char* name : {"OOMWHY_AUTO", "OOMWHY_INPUT"}) spank_unsetenv(spank, name);
    spank_setenv(spank, job_plan_variable, (std::to_string(start.where.job) + ':' + plan).c_str(), 1);
    return plan;
}

} // namespace

void size_job_if_asked(const Settings& site) {
    // With a plan, `oomwhy sbatch` has decided already.
    if (std::string_view(program_invocation_short_name) != "sbatch" || std::getenv(plan_variable) != nullptr) return;
    Sbatch& sbatch = this_sbatch();
    sbatch = {
        true, site.most_retries > 0, false, strings_in(read_file("/proc/self/cmdline").optional().value_or("")), {}};
    const auto may_ask = [](const std::string& word) {
        return starts_with(word, "--oomwhy-a") || starts_with(word, "--oomwhy-i");
    };
    if (!variable("OOMWHY_AUTO").empty() || !variable("OOMWHY_INPUT").empty() ||
        std::any_of(sbatch.words.begin(), sbatch.words.end(), may_ask))
        size_job(std::nullopt);
}

void size_job(const std::optional<std::string>& typed_auto) {
    Sbatch& sbatch = this_sbatch();
    if (!std::exchange(sbatch.is_to_be_sized, false) || sbatch.words.empty()) return;
    std::vector<std::string> words = {"oomwhy", plugins_command, sbatch.site_allows_retry ? "retries" : "no-retries",
                                      typed_auto.value_or("")};
    words.insert(words.end(), sbatch.words.begin() + 1, sbatch.words.end());
    // The line for the user, the variables as NAME=VALUE, and then the command's name again.
    const auto answer = ask_command(std::move(words));
    const std::vector<std::string> strings = strings_in(answer ? *answer : "");
    if (strings.size() < 2 || strings.back() != plugins_command) {
        const std::string why = answer ? OOMWHY_COMMAND_PATH " gave no answer" : answer.failure().text();
        sbatch.is_unanswered = true;
        return slurm_spank_log("oomwhy: keeping the request: %s", why.c_str());
    }
    if (!strings[0].empty()) slurm_spank_log("%s", strings[0].c_str());
    for (auto entry = strings.begin() + 1; entry + 1 != strings.end(); ++entry) {
        std::string_view value = *entry;
        const std::string name(take_until(value, '='));
        const char* own = std::getenv(name.c_str());
        if (starts_with(name, "SBATCH_"))
            sbatch.own_sizes[name] = own != nullptr ? std::optional<std::string>(own) : std::nullopt;
        ::setenv(name.c_str(), std::string(value).c_str(), 1);
    }
}

void finish_sizing(const std::optional<std::string>& typed_auto) {
    UserChoices choices;
    choices.auto_size = typed_auto.value_or(std::string(variable("OOMWHY_AUTO")));
    Settings settings;
    apply_user_choices(settings, choices);
    if (this_sbatch().is_unanswered && settings.auto_group) {
        const std::string implied = std::string("comment=") + implied_comment + " retry=" + implied_retries;
        ::setenv(plan_variable, implied.c_str(), 1);
    }
    for (const auto& [name, own] : std::exchange(this_sbatch().own_sizes, {}))
        own ? ::setenv(name.c_str(), own->c_str(), 1) : ::unsetenv(name.c_str());
}

std::string take_size_plan(spank_t spank, const StepStart& start, UserChoices& choices) {
    const std::string inherited = job_variable(spank, job_plan_variable).value_or("");
    std::string_view of_job = inherited;
    std::string plan = start.is_batch()                                         ? plan_of_batch_step(spank, start)
                       : consume(of_job, std::to_string(start.where.job) + ':') ? std::string(of_job)
                                                                                : "";
    if (!choices.comment) choices.comment = value_in_plan(plan, "comment");
    if (!choices.retry && start.is_batch()) choices.retry = value_in_plan(plan, "retry");
    return plan;
}

} // namespace oomwhy
