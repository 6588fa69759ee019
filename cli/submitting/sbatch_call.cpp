#include "submitting/sbatch_call.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

#include <algorithm>
#include <memory>

namespace oomwhy {
namespace {

// An option's other spelling, and its variable.
struct OtherNames {
    std::string_view name, other, variable;
};
constexpr std::array<OtherNames, 27> other_names = {{
    {"--account", "-A", "SBATCH_ACCOUNT"},
    {"--array", "", "SBATCH_ARRAY_INX"},
    {"--begin", "-b", ""},
    {"--clusters", "-M", "SBATCH_CLUSTERS"},
    {"--constraint", "-C", "SBATCH_CONSTRAINT"},
    {"--cpus-per-gpu", "", "SBATCH_CPUS_PER_GPU"},
    {"--cpus-per-task", "-c", ""},
    {"--exclude", "-x", ""},
    {"--exclusive", "", "SBATCH_EXCLUSIVE"},
    {"--extra-node-info", "-B", ""},
    {"--gpus", "-G", "SBATCH_GPUS"},
    {"--gpus-per-node", "", "SBATCH_GPUS_PER_NODE"},
    {"--gpus-per-task", "", "SBATCH_GPUS_PER_TASK"},
    {"--gres", "", "SBATCH_GRES"},
    {"--help", "-h", ""},
    {"--job-name", "", "SBATCH_JOB_NAME"},
    {"--no-requeue", "", "SBATCH_NO_REQUEUE"},
    {"--nodefile", "-F", ""},
    {"--nodelist", "-w", ""},
    {"--nodes", "-N", ""},
    {"--ntasks", "-n", ""},
    {"--ntasks-per-node", "--tasks-per-node", ""},
    {"--partition", "-p", "SBATCH_PARTITION"},
    {"--qos", "-q", "SBATCH_QOS"},
    {"--requeue", "", "SBATCH_REQUEUE"},
    {"--reservation", "", "SBATCH_RESERVATION"},
    {"--version", "-V", ""},
}};

std::optional<std::string> last_value(const SbatchOptions& options, std::string_view name, std::string_view other) {
    const auto found = std::find_if(options.rbegin(), options.rend(),
                                    [&](const SbatchOption& one) { return one.name == name || one.name == other; });
    return found == options.rend() ? std::nullopt : std::optional(found->value.value_or(""));
}

std::optional<std::string> value_of_variable(const Variables& variables, std::string_view name) {
    const auto found = variables.find(std::string(name));
    return found == variables.end() ? std::nullopt : std::optional(found->second);
}

std::string path_from(const std::string& directory, const std::string& path) {
    return starts_with(path, "/") ? path : directory + '/' + path;
}

Variables own_variables() {
    Variables variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        std::string_view value = *entry;
        const std::string_view name = take_until(value, '=');
        if (starts_with(name, "SBATCH_") || starts_with(name, "SLURM_") || starts_with(name, "OOMWHY_"))
            variables.emplace(name, value);
    }
    return variables;
}

} // namespace

std::optional<std::string> SbatchCall::value(std::string_view name) const {
    const auto* found = std::find_if(other_names.begin(), other_names.end(),
                                     [name](const OtherNames& one) { return one.name == name; });
    const OtherNames names = found != other_names.end() ? *found : OtherNames();
    if (auto given = last_value(typed.options, name, names.other)) return given;
    if (auto given = name == "--clusters" ? value_of_variable(variables, "SLURM_CLUSTERS") : std::nullopt) return given;
    if (auto given = value_of_variable(variables, names.variable)) return given;
    return last_value(directives, name, names.other);
}

UserChoices SbatchCall::choices() const {
    UserChoices choices;
    for (const UserOption& option : user_options) {
        std::optional<std::string>& choice = choices.*option.choice;
        choice = value("--" + std::string(option.name));
        if (choice == "" && !option.needs_value) choice = "on";
        if (!choice) choice = value_of_variable(variables, option.variable);
    }
    return choices;
}

bool SbatchCall::only_asks_for_help() const {
    return has("--help") || has("--usage") || has("--version") || has("--autocomplete");
}

std::vector<std::string> SbatchCall::script_arguments() const {
    return {words.begin() + static_cast<std::ptrdiff_t>(std::min(script_at + 1, words.size())), words.end()};
}

std::string SbatchCall::job_name() const {
    if (auto name = value("--job-name")) return *name;
    if (script_at >= words.size()) return has("--wrap") ? "wrap" : "sbatch";
    return words[script_at].substr(words[script_at].rfind('/') + 1);
}

void SbatchCall::set_script(Reading<std::string> text) {
    script = std::move(text);
    if (script) directives = parse_script_options(*script);
    if (const auto own = value("--chdir")) directory = path_from(directory, *own);
}

SbatchCall parse_sbatch_call(std::vector<std::string> words, Variables variables, const std::string& own_directory,
                             const std::function<bool(const std::string&)>& is_file) {
    SbatchCall call;
    call.typed = parse_option_words(words, is_file);
    call.script_at = call.typed.end + (call.typed.end < words.size() && words[call.typed.end] == "--" ? 1 : 0);
    if (call.script_at < words.size() && !has_item("/dev/stdin,/dev/fd/0,/proc/self/fd/0", words[call.script_at]))
        call.script_path = path_from(own_directory, words[call.script_at]);
    call.words = std::move(words);
    call.variables = std::move(variables);
    call.directory = own_directory;
    call.script = Failure{"stdin", "sbatch has read it"};
    return call;
}

SbatchCall read_sbatch_call(std::vector<std::string> words) {
    constexpr std::size_t longest_script = 4U << 20U; // Slurm's default.
    SbatchCall call = parse_sbatch_call(std::move(words), own_variables(), real_path("."),
                                        [](const std::string& word) { return ::access(word.c_str(), R_OK) == 0; });
    if (const auto wrapped = call.value("--wrap")) {
        call.set_script(*wrapped);
    } else if (!call.reads_stdin()) {
        call.set_script(read_part_of_file(call.script_path, FilePart::start, longest_script));
    }
    return call;
}

std::string real_path(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
    return real ? real.get() : path;
}

} // namespace oomwhy
