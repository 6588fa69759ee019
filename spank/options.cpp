#include "options.h"

#include "auto_size.h"
#include "base/text.h"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

namespace oomwhy {
namespace {

// "JOB:DIRECTORY"
constexpr const char* inherited_profile = "SLURM_OOMWHY_JOB_PROFILE";

// Slurm passes an option that was given no value on as one of these.
std::string value_or_on(const UserOption& option, std::string_view value) {
    return std::string(!option.needs_value && (value.empty() || value == "(null)") ? "on" : value);
}

UserChoices& typed() {
    static auto* const choices = new UserChoices;
    return *choices;
}

// A bad value is refused at submission. On the node nothing is.
int take_option(int index, const char* argument, int remote) noexcept {
    try {
        const UserOption& option = user_options.at(static_cast<std::size_t>(index));
        const std::string& value =
            (typed().*option.choice).emplace(value_or_on(option, argument != nullptr ? argument : ""));
        Settings unused;
        const auto problem = remote == 0 ? option.set(unused, value) : std::nullopt;
        if (problem) slurm_error("--%s: %s", option.name, problem->c_str());
        if (!problem && (unused.auto_group || !unused.input.empty())) size_job(typed().auto_size);
        return problem ? -1 : ESPANK_SUCCESS;
    } catch (const std::exception&) {
        return ESPANK_SUCCESS;
    }
}

template <typename Unset> void unset_options_of_one_job(Unset unset) {
    for (const char* option : {"oomwhy-retry", "oomwhy-warn", "oomwhy-profile", "oomwhy-auto", "oomwhy-input"}) {
        for (const std::string& variable : variables_of_option(option)) unset(variable.c_str());
    }
}

} // namespace

void register_options(spank_t spank) {
    for (const UserOption& option : user_options) {
        spank_option entry = {const_cast<char*>(option.name),
                              const_cast<char*>(option.values),
                              const_cast<char*>(option.usage),
                              option.needs_value ? 1 : 2,
                              static_cast<int>(&option - user_options.data()),
                              take_option};
        spank_option_register(spank, &entry);
    }
}

const UserChoices& typed_choices() {
    return typed();
}

void forget_options_of_parent_job() {
    unset_options_of_one_job(::unsetenv);
}

void apply_users_options(spank_t spank, StepStart& start) {
    UserChoices choices = typed();
    for (const UserOption& option : user_options) {
        std::optional<std::string>& choice = choices.*option.choice;
        if (!choice) choice = job_variable(spank, variables_of_option(option.name)[1].c_str());
        choice = choice ? value_or_on(option, *choice) : job_variable(spank, option.variable);
    }
    // The steps of a batch job get its warning's level in "JOB:PERCENT". The batch step alone sends the signal.
    constexpr const char* inherited_warning = "SLURM_OOMWHY_JOB_WARN";
    const std::string own_job = std::to_string(start.where.job) + ':';
    const std::string inherited = job_variable(spank, inherited_warning).value_or("");
    const bool inherits = !start.is_batch() && !typed().warn && starts_with(inherited, own_job);
    if (inherits) choices.warn = inherited.substr(own_job.size());
    const std::string jobs_profile = job_variable(spank, inherited_profile).value_or("");
    start.settings.profile_is_inherited = !start.is_batch() && !typed().profile && starts_with(jobs_profile, own_job);
    if (start.settings.profile_is_inherited) choices.profile = jobs_profile.substr(own_job.size());
    start.size_plan = take_size_plan(spank, start, choices);
    apply_user_choices(start.settings, choices);
    start.settings.warning.is_inherited = inherits;
    constexpr const char* job_with_retries = "SLURM_OOMWHY_RETRY_JOB";
    if (!start.is_batch()) {
        start.job_with_retries = parse_integer<std::uint32_t>(job_variable(spank, job_with_retries).value_or(""));
        return;
    }
    start.may_retry() ? spank_setenv(spank, job_with_retries, std::to_string(start.where.job).c_str(), 1)
                      : spank_unsetenv(spank, job_with_retries);
    unset_options_of_one_job([spank](const char* variable) { spank_unsetenv(spank, variable); });
    if (choices.profile) spank_setenv(spank, inherited_profile, (own_job + "off").c_str(), 1); // Until it is settled.
    if (const int percent = start.settings.warning.percent; percent != 0)
        spank_setenv(spank, inherited_warning, (own_job + std::to_string(percent)).c_str(), 1);
}

std::string settle_profile_directory(spank_t spank, const StepStart& start) {
    std::string directory = start.settings.profile;
    if (directory.empty()) return {};
    if (directory[0] != '/') {
        std::string own(PATH_MAX, '\0');
        if (::getcwd(own.data(), own.size()) == nullptr) return {};
        directory = own.c_str() + (directory == "." ? "" : '/' + directory);
    }
    if (start.is_batch())
        spank_setenv(spank, inherited_profile, (std::to_string(start.where.job) + ':' + directory).c_str(), 1);
    return directory;
}

// The controller shows a running job only with the partition and the QOS that it got.
void pass_on_lists() {
    auto* const value_of = exported<char*(void*, const char*)>("slurm_option_get");
    void* const all_options = exported<void>("opt");
    if (value_of == nullptr || all_options == nullptr) return;
    for (const auto& [option, variable] :
         {std::pair("partition", partitions_variable), std::pair("qos", qos_variable)}) {
        const char* value = value_of(all_options, option); // Slurm's to free, which its exit does.
        value != nullptr&& contains(value, ",") ? ::setenv(variable, value, 1) : ::unsetenv(variable);
    }
}

void warn_of_useless_options() {
    const bool is_sbatch = std::string_view(program_invocation_short_name) == "sbatch";
    const char* variable = is_sbatch ? std::getenv("OOMWHY_RETRY") : nullptr;
    Settings settings;
    apply_user_choices(settings, {{}, {}, typed().retry || variable == nullptr ? typed().retry : variable});
    for (const std::string& problem : settings.problems) slurm_spank_log("oomwhy: %s [not-retried]", problem.c_str());
    // An srun under salloc inherits the option, and the variable may be set for every job.
    if (!is_sbatch && settings.retries > 0 && std::getenv("SLURM_JOB_ID") == nullptr) {
        slurm_spank_log("%s",
                        "oomwhy: --oomwhy-retry has no effect here: only a job of sbatch can run again [not-retried]");
    }
    if (!is_sbatch && typed().auto_size && typed().auto_size != "off")
        slurm_spank_log("%s", "oomwhy: --oomwhy-auto has no effect here: only a job of sbatch is sized");
}

} // namespace oomwhy
