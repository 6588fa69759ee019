#include "slurm/options.h"

#include "base/text.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace oomwhy {
namespace {

struct Option {
    const char *name, *variable, *values, *usage;
    std::optional<std::string> UserChoices::*choice;
    std::optional<std::string> (*problem_with)(std::string_view);
};

constexpr std::array<Option, 3> options = {{
    {"oomwhy", "OOMWHY_REPORT", "oom|always|off",
     "Explain memory use on stderr: after a kill, at the end of every step, or never.", &UserChoices::report,
     problem_with_report_option},
    {"oomwhy-comment", "OOMWHY_COMMENT", "append|if-empty|off",
     "Whether the reason for a kill goes into the job's comment.", &UserChoices::comment, problem_with_comment_option},
    {"oomwhy-retry", "OOMWHY_RETRY", "N",
     "sbatch: run the job again with more memory after it has run out, at most N times.", &UserChoices::retry,
     problem_with_retry_option},
}};

UserChoices& typed() {
    static auto* const choices = new UserChoices;
    return *choices;
}

// A bad value is refused at submission. On the node nothing is.
int take_option(int index, const char* argument, int remote) noexcept {
    try {
        const Option& option = options.at(static_cast<std::size_t>(index));
        const std::string& value = (typed().*option.choice).emplace(argument != nullptr ? argument : "");
        const auto problem = remote == 0 ? option.problem_with(value) : std::nullopt;
        if (problem) slurm_error("--%s: %s", option.name, problem->c_str());
        return problem ? -1 : ESPANK_SUCCESS;
    } catch (const std::exception&) {
        return ESPANK_SUCCESS;
    }
}

// Before 23.11, sbatch --export=NONE drops plugins' options, but for this copy that it makes for the job's sruns.
std::optional<std::string> copy_for_steps(spank_t spank, const Option& option) {
    std::string variable = std::string("SLURM_SPANK__SLURM_SPANK_OPTION_oomwhy_") + option.name;
    std::replace(variable.begin(), variable.end(), '-', '_');
    return job_variable(spank, variable.c_str());
}

} // namespace

void register_options(spank_t spank) {
    for (const Option& option : options) {
        spank_option entry = {const_cast<char*>(option.name),
                              const_cast<char*>(option.values),
                              const_cast<char*>(option.usage),
                              1,
                              static_cast<int>(&option - options.data()),
                              take_option};
        spank_option_register(spank, &entry);
    }
}

UserChoices user_choices(spank_t spank) {
    UserChoices choices = typed();
    for (const Option& option : options) {
        std::optional<std::string>& choice = choices.*option.choice;
        if (!choice) choice = copy_for_steps(spank, option);
        if (!choice) choice = job_variable(spank, option.variable);
    }
    return choices;
}

void warn_of_impossible_retry() {
    const std::string_view program = program_invocation_short_name;
    if (program == "sbatch") {
        const char* variable = typed().retry ? nullptr : std::getenv("OOMWHY_RETRY");
        if (const auto problem = variable != nullptr ? problem_with_retry_option(variable) : std::nullopt) {
            slurm_spank_log("oomwhy: ignoring OOMWHY_RETRY: %s [not-retried]", problem->c_str());
        }
        return;
    }
    // An srun in a job's script inherits the option, and the variable may be set for every job.
    Settings settings;
    apply_user_choices(settings, {{}, {}, typed().retry});
    if (settings.retries > 0 && std::getenv("SLURM_JOB_ID") == nullptr) {
        slurm_spank_log("%s",
                        "oomwhy: --oomwhy-retry has no effect here: only a job of sbatch can run again [not-retried]");
    }
}

} // namespace oomwhy
