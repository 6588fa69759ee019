#include "submitting/submit.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "slurm/rows.h"
#include "submitting/group.h"
#include "submitting/sized_call.h"
#include "submitting/task_sizes.h"
#include "submitting/without_plugin.h"
#include "terminal/output.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace oomwhy {
namespace {

constexpr int status_of_bad_option = 255; // As sbatch has it.
constexpr int status_of_missing_command = 127;

// The first on the PATH that is no link to oomwhy.
std::optional<std::string> find_sbatch() {
    const std::string own = real_path("/proc/self/exe");
    for (std::string_view rest = variable("PATH"); !rest.empty();) {
        const std::string_view directory = take_until(rest, ':');
        const std::string path = format("{}/sbatch", directory.empty() ? "." : directory);
        const std::string real = real_path(path);
        if (::access(path.c_str(), X_OK) == 0 && real != own && !ends_with(real, "/oomwhy")) return path;
    }
    return std::nullopt;
}

// sbatch inherits it.
int file_in_memory(std::string_view text) {
    const int file = ::memfd_create("script", 0);
    if (file < 0 || ::pwrite(file, text.data(), text.size(), 0) != static_cast<ssize_t>(text.size()))
        throw std::system_error(errno, std::generic_category(), "cannot keep the script");
    return file;
}

void put_on_stdin(std::string_view script) {
    ::dup2(Descriptor(file_in_memory(script)).number(), STDIN_FILENO);
}

// Someone who types a script should see sbatch's own behaviour.
void take_script_from_stdin(SbatchCall& call) {
    if (!call.reads_stdin() || ::isatty(STDIN_FILENO) == 1) return;
    std::string text;
    HeldFile::Buffer buffer;
    for (ssize_t size = 0; (size = ::read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
        text.append(buffer.data(), static_cast<std::size_t>(size));
    put_on_stdin(text);
    call.set_script(std::move(text));
}

// The PATH passes on to jobs. Within one that was sized, the link serves a workflow and nothing else.
bool is_asked_by_link(const SbatchCall& call) {
    if (variable(job_plan_variable).empty()) return true;
    const auto group = group_of(names_of(call, ""));
    return group && group->is_of_workflow;
}

// A tool that reads both from one pipe expects the job's id and nothing else.
bool would_confuse_caller(const SbatchCall& call) {
    struct stat out {
    }, errors{};
    return call.has("--parsable") && ::isatty(STDERR_FILENO) == 0 && ::fstat(STDOUT_FILENO, &out) == 0 &&
           ::fstat(STDERR_FILENO, &errors) == 0 && out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

// `help` is sbatch's, which lists the options of its plugins.
bool shows_no_plugin(Program& help, Time deadline) {
    std::string text;
    while (const auto piece = help.read(std::chrono::steady_clock::time_point(deadline))) {
        if (piece->empty()) return help.wait() && !contains(text, "--oomwhy-auto");
        text += *piece;
    }
    return false;
}

// The script and its arguments. A copy has no name, so the job gets the script's among its options.
std::vector<std::string> operands_without_plugin(const SbatchCall& call, std::vector<std::string>& options) {
    std::vector<std::string> operands(call.words.begin() + static_cast<std::ptrdiff_t>(call.typed.end),
                                      call.words.end());
    if (std::none_of(call.directives.begin(), call.directives.end(), is_oomwhy_option) || call.has("--wrap"))
        return operands;
    const std::string copy = script_without_oomwhy_options(*call.script);
    if (call.reads_stdin()) {
        put_on_stdin(copy);
        return operands;
    }
    operands[call.script_at - call.typed.end] = format("/dev/fd/{}", file_in_memory(copy));
    if (!call.has("--job-name")) options.push_back("--job-name=" + call.job_name());
    return operands;
}

void set_variables(const Variables& variables) {
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
}

} // namespace

int submit_sized(std::vector<std::string> words, bool is_link) {
    const Time start = clock_now();
    const auto sbatch = find_sbatch();
    if (!sbatch) return warn("Slurm's own sbatch is not on the PATH"), status_of_missing_command;
    SbatchCall call = read_sbatch_call(std::move(words));
    if (call.only_asks_for_help() || !variable(plan_variable).empty()) return become_sbatch(*sbatch, call.words);
    take_script_from_stdin(call);
    UserChoices choices = call.choices();
    if (!choices.auto_size && (!is_link || is_asked_by_link(call))) choices.auto_size = "on";

    const auto has_own = [](const SbatchOptions& some) {
        return std::any_of(some.begin(), some.end(), is_oomwhy_option);
    };
    std::optional<Program> help;
    if (has_own(call.typed.options) || has_own(call.directives))
        help.emplace(Words{*sbatch, "--help"}, Program::Mode::answer);
    const SizedCall sized = size_call(call, choices, {});
    const bool lacks_plugin = help && shows_no_plugin(*help, start + longest_sizing);
    help.reset();

    Words options = option_words_without(call.words, call.typed, [&](const SbatchOption& option) {
        return (sized.request && memory_request_of(option)) || (lacks_plugin && is_oomwhy_option(option));
    });
    if (sized.request) options.push_back(request_phrase(*sized.request));
    const bool sizes_tasks = !sized.smaller_tasks.empty() && !call.has("--test-only");
    if (sizes_tasks && !call.has("--hold")) options.emplace_back(option_to_wait_for_sizes);
    Words operands(call.words.begin() + static_cast<std::ptrdiff_t>(call.typed.end), call.words.end());
    if (lacks_plugin) {
        const auto variables = variables_for_options(call);
        if (!variables) return warn(variables.failure().text()), status_of_bad_option;
        set_variables(*variables);
        operands = operands_without_plugin(call, options);
    }
    options.insert(options.end(), operands.begin(), operands.end());
    // An empty plan still tells the plugin that this has been decided.
    ::setenv(plan_variable, "", 1);
    set_variables(sized.variables);
    const bool speaks = !call.has("--quiet") && !(is_link && would_confuse_caller(call));
    if (speaks && !sized.line.empty()) std::fprintf(stderr, "%s\n", sized.line.c_str());
    return sizes_tasks ? submit_and_size_tasks(*sbatch, options, call, sized) : become_sbatch(*sbatch, options);
}

} // namespace oomwhy
