// `oomwhy size`
#include "base/escape.h"
#include "base/format.h"
#include "base/json.h"
#include "commands/command.h"
#include "submitting/input_size.h"
#include "summaries/phrases.h"

namespace oomwhy {
namespace {

constexpr const char* size_help =
    "Usage: oomwhy size JOBID | NAME | --name NAME | --rule RULE  " OOMWHY_FILTERS_USAGE
    R"help( [--input PATH] [--option] [--per-cpu] [--unit K|M|G] [--verbose] [--json]

Prints the memory to ask for next time, as a value for --mem: more after a kill, and less where the jobs that
completed used little. The reason goes to stderr.

  JOBID                  one job or array, with your other runs of the same command
  NAME                   the jobs of this name
  --rule RULE            the jobs of this Snakemake rule
)help" OOMWHY_FILTERS_HELP
    R"help(  --input PATH           for a run with these files, by the last 90 days' jobs that had --oomwhy-input
  --option               the whole option, and one that sbatch takes beside the script's own
  --per-cpu              a value for --mem-per-cpu instead, with as many CPUs as before
  --unit U               a bare number of KiB, MiB or GiB, rounded up
  -v, --verbose          add the method

Examples:
  oomwhy size 4242
  sbatch $(oomwhy size 4242 --option) job.sh
  sbatch --job-name=align $(oomwhy size align --option) align.sh

Exit status: 0 success, 2 bad usage, 3 no such job, 4 sacct failed, 7 the jobs give no evidence.
Nothing is printed on stdout unless it is 0.)help";

JobHistory history_to_size(Arguments arguments) {
    if (!arguments.operands.empty() && !parse_job_operand(arguments.operands[0]) && !arguments.has("name")) {
        arguments.options["name"] = arguments.operands[0];
        arguments.operands.clear();
    }
    if (arguments.has("input") && arguments.operands.empty()) arguments.options.emplace("since", "now-90days");
    const auto rule = arguments.value("rule");
    const bool is_named = !arguments.value("name").value_or("").empty() || !rule.value_or("").empty();
    if (arguments.operands.empty() ? !is_named : arguments.has("name") || rule)
        throw CommandError(Exit::usage, "give either a job's id, or a name or a --rule");
    const JobQuery query = arguments.query();
    std::vector<JobHistory> parts;
    if (query.id) {
        parts = read_histories_of_id(query, Outputs::of_unexplained);
    } else {
        parts.push_back(read_history(query, [&](const Job& job) { return !rule || job.rule == *rule; }));
    }
    if (parts.size() > 1)
        throw CommandError(Exit::usage,
                           format("each part of job {0} has its own size: name one, as {0}+1", query.id->text()));
    if (parts.empty() || parts[0].jobs.empty())
        throw CommandError(Exit::unavailable, "no size: there is no such job among " + scope_phrase(query));
    return std::move(parts[0]);
}

MemoryRequest::Per option_to_print(const JobHistory& history, const Arguments& arguments) {
    if (arguments.has("per-cpu") || !arguments.has("option"))
        return arguments.has("per-cpu") ? MemoryRequest::Per::cpu : MemoryRequest::Per::node;
    const auto& script = history.jobs.back().command->script_options;
    const auto own = script ? memory_request_in(*script) : std::nullopt;
    return own ? own->per : history.option();
}

std::optional<Bytes> input_of(const Arguments& arguments) {
    if (!arguments.has("input")) return std::nullopt;
    const auto size = measure_input(*arguments.value("input"), ".");
    if (!size) throw CommandError(Exit::usage, "cannot measure the input: " + printable(size.failure().text(), 300));
    return *size;
}

Exit print_size(const Arguments& arguments) {
    arguments.refuse_together("option", "unit");
    const auto unit = arguments.unit();
    const auto input = input_of(arguments);
    const JobHistory history = history_to_size(arguments);
    if (!measurement_failure().empty()) warn("MaxRSS is not trusted, because " + measurement_failure());
    const auto next = history.next_size(option_to_print(history, arguments), input);
    if (!next) {
        const Job& job = history.jobs[0];
        throw CommandError(
            Exit::unavailable,
            history.jobs.size() == 1
                ? format("no size: job {} is {}, and has neither completed nor been short of memory", job.id.text(),
                         run_state_names.of(job.last().state))
                : format("no size: none of the {} jobs has completed or been short of memory", history.jobs.size()));
    }
    const Bytes size = next->request.size;
    const std::uint64_t value = up_to_multiple(size, unit.value_or(Bytes(1))).count() / unit.value_or(Bytes(1)).count();
    std::vector<std::string> reasons = size_method(*next);
    reasons.insert(reasons.begin(), format("{} ({})", request_phrase(next->request), size_reason(*next)));
    if (input && next->sizing.input == Sizing::Input::nothing)
        reasons[0] += "; these jobs do not show that their input matters";
    if (arguments.has("json")) {
        JsonObject json;
        json.add("request", slurm_size(size))
            .add("option", request_options.of(next->request.per))
            .add("bytes", size)
            .add("value", value);
        json.add("jobs", history.jobs.size()).add("runs", next->sizing.runs).add("outliers", next->sizing.outliers);
        print_line(json.add("reasons", reasons).text());
        return Exit::ok;
    }
    if (!arguments.has("verbose")) reasons.resize(1);
    for (const std::string& reason : reasons) warn(reason);
    print_line(arguments.has("option") ? request_phrase(next->request)
               : unit                  ? std::to_string(value)
                                       : slurm_size(size));
    return Exit::ok;
}

} // namespace

Command size_command() {
    return with_filters({{"option", "per-cpu", "verbose"}, {"input", "rule", "unit"}, 0, 1, size_help, print_size});
}

} // namespace oomwhy
