#include "jobs/rerun.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "jobs/verdict.h"

#include <algorithm>

namespace oomwhy {
namespace {

// The jobs that it waited for have ended, and Slurm refuses to wait for one that it has forgotten.
constexpr std::string_view options_of_first_run = "--array,--chdir,--dependency";

std::string option_words(const SbatchOption& option) {
    if (!option.value) return shell_word(option.name);
    const char* between = starts_with(option.name, "--") ? "="
                          : option.name == "-k"          ? ""
                                                         : " "; // -k's value is optional.
    return shell_word(option.name) + between + shell_word(*option.value);
}

std::vector<std::string> words_without(const SubmitLine& line,
                                       const std::function<bool(const SbatchOption&)>& is_dropped) {
    std::vector<std::string> words;
    for (const SbatchOption& option : line.options) {
        if (!has_item(options_of_first_run, option.name) && !is_dropped(option)) words.push_back(option_words(option));
    }
    std::transform(line.script.begin(), line.script.end(), std::back_inserter(words), shell_word);
    return words;
}

std::string new_options(const Rerun& rerun, const SubmittedCommand& first) {
    std::vector<std::string> words;
    if (!rerun.indices.empty()) {
        const std::string* array = first.value("--array");
        std::string_view rest = array != nullptr ? *array : std::string_view();
        take_until(rest, '%');
        const auto most_at_once = parse_integer(rest);
        words.push_back("--array=" + index_ranges(rerun.indices) + (most_at_once ? format("%{}", *most_at_once) : ""));
    }
    if (rerun.request) words.push_back(request_phrase(*rerun.request));
    return join(words, " ");
}

// sbatch refuses a second kind of memory option beside a script's own.
std::string variable_for_script(const SbatchOptions& script, const Rerun& rerun) {
    const auto own = memory_request_in(script);
    if (!own || !rerun.request || own->per == rerun.request->per) return {};
    return format("{}={} ", request_variables.of(own->per), slurm_size(own->size));
}

Reading<std::string> command_for(const Job& job, const Rerun& rerun) {
    const auto& [line, script] = *job.command;
    if (job.submission.line.empty()) return Failure{"the sbatch command", "Slurm has not kept it"};
    if (!script) return script.failure();
    if (!names_its_script(line)) return Failure{"its script", "it is gone, or was not a file"};
    if (!line.is_complete) return Failure{"the sbatch command", "Slurm keeps it without its quotes"};
    std::vector<std::string> words =
        words_without(line, [&](const SbatchOption& option) { return rerun.request && memory_request_of(option); });
    if (!rerun.options.empty()) words.insert(words.begin(), rerun.options);
    return format("(cd {} && {}sbatch {})", shell_word(job.submission.directory), variable_for_script(*script, rerun),
                  join(words, " "));
}

} // namespace

std::optional<Rerun> plan_rerun(const JobHistory& history) {
    const Job& own = history.jobs.back();
    if (!own.submission.is_batch || own.id.part || !own.rule.empty()) return std::nullopt; // A workflow reruns its own.
    Rerun rerun;
    bool is_needed = false, needs_more = false;
    for (const Job* job : history.latest()) {
        const Run& run = job->last();
        const bool came_through =
            run.state == RunState::completed && (run.code == Code::stalled || run.code == Code::near_limit);
        const bool was_unlucky =
            run.code == Code::parent_limit || (run.record && run.incident()->advice.hint == Hint::resubmit);
        if (!has_ended(run.state) || came_through || !(calls_for_more(run) || was_unlucky)) continue;
        is_needed = true;
        needs_more = needs_more || calls_for_more(run);
        if (job->id.task) rerun.indices.insert(*job->id.task);
    }
    const auto next = needs_more ? history.next_size() : std::nullopt;
    if (!is_needed || (needs_more && !next)) return std::nullopt;
    if (next) rerun.request = next->request;
    rerun.options = new_options(rerun, *own.command);
    rerun.command = command_for(own, rerun);
    if (!rerun.command && rerun.options.empty()) return std::nullopt;
    rerun.may_have_lost_quotes = own.command->line.script.size() > 2;
    const std::string* exported = own.command->value("--export");
    rerun.exports_environment = exported == nullptr || !has_item("none,nil", lower_case(*exported));
    return rerun;
}

bool names_its_script(const SubmitLine& line) {
    return !line.script.empty() || (!line.options.empty() && line.options.back().name == "--wrap");
}

bool is_same_command(const SubmitLine& one, const SubmitLine& other) {
    const auto is_not_of_work = [](const SbatchOption& option) {
        return memory_request_of(option) || starts_with(option.name, "--oomwhy") ||
               has_item(
                   "--wait,--parsable,--hold,--quiet,--verbose,-v,--job-name,--output,--error,--time,-t,--partition,-p,"
                   "--qos,-q,--mail-type,--mail-user,--requeue,--no-requeue,--open-mode",
                   option.name);
    };
    return words_without(one, is_not_of_work) == words_without(other, is_not_of_work);
}

} // namespace oomwhy
