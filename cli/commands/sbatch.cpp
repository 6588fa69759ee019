// `oomwhy sbatch`, the link named sbatch, and the plugin's question. Their arguments are sbatch's own.
#include "base/format.h"
#include "commands/command.h"
#include "submitting/sized_call.h"
#include "submitting/submit.h"

namespace oomwhy {
namespace {

constexpr const char* sbatch_help = R"help(Usage: oomwhy sbatch [SBATCH'S OPTIONS] [SCRIPT [ARGUMENTS]]

Submits a job with the memory that its earlier runs call for, and has it run again if that is too little. The script
must be safe to run twice. One line on stderr says what was asked for and why. All else is sbatch's own.

  --oomwhy-auto=GROUP      the runs to go by; the default is those of the same name and script, and `off` is none
  --oomwhy-input=PATH      the job's input files, whose size it follows; %a is an array's index, %1 an argument
  --oomwhy-retry=workflow  your workflow tool retries, so a job with --no-requeue may get less too
  --test-only              only say what it would ask for

Called through a link named sbatch, it serves a workflow tool:
  mkdir -p ~/oomwhy-bin && ln -s "$(command -v oomwhy)" ~/oomwhy-bin/sbatch
  PATH=~/oomwhy-bin:$PATH snakemake --executor slurm

Exit status: that of sbatch, or 127 if there is none on the PATH.)help";

// The words are whether the site allows retries, the value of --oomwhy-auto if sbatch has read one, and sbatch's own.
int answer_plugin(const std::vector<std::string>& words) {
    const SbatchCall call = read_sbatch_call({words.begin() + 2, words.end()});
    UserChoices choices = call.choices();
    if (!choices.auto_size && !words[1].empty()) choices.auto_size = words[1];
    SizedCall sized = size_call(call, choices, {true, words[0] == "retries"});
    if (const auto& request = sized.request)
        sized.variables[std::string(request_variables.of(request->per))] = slurm_size(request->size);
    std::string answer = (call.has("--quiet") ? "" : sized.line) + '\0';
    for (const auto& [name, value] : sized.variables) answer += format("{}={}", name, value) + '\0';
    answer += plugins_command;
    return std::fwrite(answer.data(), answer.size(), 1, stdout) == 1 ? 0 : 1;
}

} // namespace

std::optional<int> run_as_sbatch(const std::vector<std::string>& words) {
    if (words[0].substr(words[0].rfind('/') + 1) == "sbatch")
        return submit_sized({words.begin() + 1, words.end()}, true);
    if (words.size() >= 4 && words[1] == plugins_command) return answer_plugin({words.begin() + 2, words.end()});
    if (words.size() < 2 || words[1] != "sbatch") return std::nullopt;
    if (words.size() != 3 || (words[2] != "--help" && words[2] != "-h"))
        return submit_sized({words.begin() + 2, words.end()}, false);
    print_line(sbatch_help);
    flush_output();
    return 0;
}

} // namespace oomwhy
