// The administrator's arguments in plugstack.conf, and what a user may choose.
#pragma once

#include "base/names.h"
#include "base/timing.h"

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace oomwhy {

enum class CommentMode { append, if_empty, off, always };
constexpr Names<CommentMode, 4> comment_modes = {{"append", "if-empty", "off", "always"}};

enum class ReportMode { oom, always, off };
constexpr Names<ReportMode, 3> report_modes = {{"oom", "always", "off"}};

enum class AuditMode { automatic, always, off };
constexpr Names<AuditMode, 3> audit_modes = {{"auto", "always", "off"}};

// The line, and perhaps the signal, that a job gets on its way to the limit.
struct Warning {
    int percent = 0; // Of the limit. Zero is off.
    int signal = 0;
    bool is_inherited = false; // By a step from its batch job.
};

struct Settings {
    CommentMode comment = CommentMode::append;
    ReportMode report = ReportMode::oom;
    AuditMode audit = AuditMode::automatic;
    bool history = true;
    bool rpc = true;
    std::uint32_t most_retries = 3;        // The site's cap.
    std::uint32_t retries = 0;             // What the job's owner asked for.
    bool workflow_retries = false;         // The owner says that their tool submits a failed job again.
    std::optional<std::string> auto_group; // If the job is to be sized. Empty for the default group.
    std::string input;                     // Its path or pattern.
    Warning warning;
    std::string profile;               // The directory above it, from the step's own. Empty if none is wanted.
    bool profile_is_inherited = false; // By a step from its batch job.
    std::string help_url;
    std::string log_path;
    std::vector<std::string> problems; // For slurmd's log. Each bad value has left its default in place.

    bool allows_retry() const { return retries > 0 && most_retries > 0; }
    auto fields() {
        return std::tie(comment, report, audit, history, rpc, most_retries, retries, workflow_retries, auto_group,
                        input, warning, profile, profile_is_inherited, help_url, log_path);
    }
};

Settings parse_arguments(const std::vector<std::string>& arguments);

// As typed for an option, or else for its variable.
struct UserChoices {
    std::optional<std::string> report, comment, retry = {}, warn = {}, profile = {}, auto_size = {}, input = {};
};

struct UserOption {
    const char *name, *variable, *values, *usage;
    std::optional<std::string> UserChoices::*choice;
    // Gives the problem with a bad value.
    std::optional<std::string> (*set)(Settings&, std::string_view);
    bool needs_value = true;
};
extern const std::array<UserOption, 7> user_options;

void apply_user_choices(Settings& settings, const UserChoices& choices);

// The step with which `oomwhy watch` asks for a profile has its directory in this.
constexpr const char* watch_variable = "SLURM_OOMWHY_WATCH";

// What --oomwhy-auto implies.
constexpr const char* implied_comment = "always";
constexpr const char* implied_retries = "2";
// The plugin in sbatch runs the command with this first argument, and waits this long.
constexpr const char* plugins_command = "--size-for-plugin";
constexpr Time longest_sizing{1900};
// From the submission to the batch step: a SizePlan with the choices that it implies, and each task's input.
constexpr const char* plan_variable = "SLURM_OOMWHY_PLAN";
constexpr const char* inputs_variable = "SLURM_OOMWHY_INPUTS";
constexpr std::size_t longest_inputs = 120'000; // Linux takes no variable of 128 KiB.
// "JOB:PLAN", from the batch step to the job's other steps.
constexpr const char* job_plan_variable = "SLURM_OOMWHY_JOB_PLAN";

// Slurm passes an option on in the first of these. Before 23.11, sbatch --export=NONE leaves only the second.
std::array<std::string, 2> variables_of_option(std::string_view option);

// "SIGUSR1", or "signal 40".
std::string signal_name(int signal);

} // namespace oomwhy
