#include "settings/settings.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

using Problem = std::optional<std::string>;

constexpr std::string_view words_for_on = "on,yes,true,1", words_for_off = "off,no,false,0";

constexpr std::array<std::pair<int, std::string_view>, 11> signals = {{{SIGHUP, "HUP"},
                                                                       {SIGINT, "INT"},
                                                                       {SIGQUIT, "QUIT"},
                                                                       {SIGABRT, "ABRT"},
                                                                       {SIGUSR1, "USR1"},
                                                                       {SIGUSR2, "USR2"},
                                                                       {SIGALRM, "ALRM"},
                                                                       {SIGTERM, "TERM"},
                                                                       {SIGCONT, "CONT"},
                                                                       {SIGURG, "URG"},
                                                                       {SIGXCPU, "XCPU"}}};

template <typename Mode, std::size_t Size>
Problem set_mode(Mode& mode, const Names<Mode, Size>& names, std::string_view value) {
    const auto found = names.find(lower_case(trim(value)));
    const std::vector<std::string> others(names.all.begin(), names.all.end() - 1);
    if (!found) return format("{} is not {} or {}", in_quotes(value), join(others, ", "), names.all.back());
    mode = *found;
    return std::nullopt;
}

// "USR1", "sigusr1" or "10"
std::optional<int> parse_signal(std::string_view text) {
    consume(text, "sig");
    for (const auto& [number, name] : signals) {
        if (text == lower_case(name)) return number;
    }
    const auto number = parse_integer<int>(text);
    return number > 0 && *number < NSIG && *number != SIGKILL && *number != SIGSTOP ? number : std::nullopt;
}

// "80", "80%:USR1" or "off"
Problem set_warning(Warning& warning, std::string_view value, bool may_signal) {
    const std::string lowered = lower_case(trim(value));
    std::string_view rest = lowered;
    std::string_view level = trim(take_until(rest, ':'));
    if (ends_with(level, "%")) level.remove_suffix(1);
    const auto percent = lowered == "off" ? 0 : parse_integer<int>(level);
    if (!percent || (lowered != "off" && (*percent < 1 || *percent > 99)))
        return format("{} is not off or a percentage from 1 to 99", in_quotes(value));
    const auto signal = contains(lowered, ":") ? parse_signal(trim(rest)) : 0;
    if (signal != 0 && !may_signal) return "only a job's owner can ask for a signal";
    if (!signal) return format("{} is no signal that a job can catch, such as USR1 or 10", in_quotes(rest));
    warning = {*percent, *signal};
    return std::nullopt;
}

Problem set_retries(std::uint32_t& count, std::string_view value) {
    constexpr std::uint32_t most = 100;
    const auto number = lower_case(trim(value)) == "off" ? 0 : parse_integer<std::uint32_t>(trim(value));
    if (!number || *number > most) return format("{} is not off or a number from 0 to {}", in_quotes(value), most);
    count = *number;
    return std::nullopt;
}

// "on", "off" or a directory
Problem set_profile(Settings& settings, std::string_view value) {
    constexpr std::size_t longest_directory = 1000;
    if (value.size() > longest_directory) return format("a directory's path has at most {} bytes", longest_directory);
    const std::string word = lower_case(trim(value));
    if (starts_with(word, "~")) return "no shell has expanded the ~ here: give the whole path";
    settings.profile = has_item(words_for_on, word) ? "." : word.empty() || has_item(words_for_off, word) ? "" : value;
    return std::nullopt;
}

Problem set_owners_retries(Settings& settings, std::string_view value) {
    settings.workflow_retries = lower_case(trim(value)) == "workflow";
    const Problem problem = set_retries(settings.retries, settings.workflow_retries ? "off" : value);
    return problem ? Problem(*problem + ", or workflow") : problem;
}

// "on", "off" or a group's name
Problem set_auto_group(Settings& settings, std::string_view value) {
    constexpr std::size_t longest_name = 200;
    if (value.size() > longest_name) return format("a group's name has at most {} bytes", longest_name);
    const std::string word = lower_case(trim(value));
    settings.auto_group = has_item(words_for_on, word) ? "" : trim(value);
    if (word.empty() || has_item(words_for_off, word)) settings.auto_group.reset();
    return std::nullopt;
}

Problem set_input(Settings& settings, std::string_view value) {
    settings.input = trim(value);
    return std::nullopt;
}

Problem set_argument(Settings& settings, const std::string& name, std::string_view value) {
    constexpr std::size_t longest_url = 160; // It is part of a report of 1 KB.
    if (name == "comment") return set_mode(settings.comment, comment_modes, value);
    if (name == "report") return set_mode(settings.report, report_modes, value);
    if (name == "audit") return set_mode(settings.audit, audit_modes, value);
    if (name == "retry") return set_retries(settings.most_retries, value);
    if (name == "warn") return set_warning(settings.warning, value, false);
    if (name == "history" || name == "rpc") {
        const std::string word = lower_case(value);
        if (word != "on" && word != "off") return in_quotes(value) + " is not on or off";
        (name == "rpc" ? settings.rpc : settings.history) = word == "on";
    } else if (name == "help_url") {
        if (value.empty() || printable(value, longest_url) != value) {
            return format("it takes 1 to {} printable characters", longest_url);
        }
        settings.help_url = value;
    } else if (name == "log") {
        if (!starts_with(value, "/") || ends_with(value, "/")) return in_quotes(value) + " is no file's absolute path";
        settings.log_path = value;
    } else {
        return "the arguments are comment=, report=, audit=, history=, retry=, warn=, rpc=, help_url= and log=";
    }
    return std::nullopt;
}

} // namespace

Settings parse_arguments(const std::vector<std::string>& arguments) {
    // Slurm splits at blanks, so "comment = off" comes as three arguments, and leaves a carriage return on the last.
    std::vector<std::string> joined;
    for (const std::string& argument : arguments) {
        const std::string_view word = trim(argument);
        const bool continues =
            !joined.empty() && (starts_with(word, "=") || (ends_with(joined.back(), "=") && !contains(word, "=")));
        if (continues) {
            joined.back() += word;
        } else if (!word.empty()) {
            joined.emplace_back(word);
        }
    }
    Settings settings;
    for (std::string_view value : joined) {
        const std::string name = lower_case(take_until(value, '='));
        if (const Problem problem = set_argument(settings, name, value)) {
            settings.problems.push_back(format("ignoring the argument {}: {}", in_quotes(name), *problem));
        }
    }
    if (!settings.rpc) {
        settings.comment = CommentMode::off;
        settings.most_retries = 0;
    }
    return settings;
}

const std::array<UserOption, 7> user_options = {{
    {"oomwhy", "OOMWHY_REPORT", "oom|always|off",
     "Explain memory use on stderr: after a kill, at the end of every step, or never.", &UserChoices::report,
     [](Settings& settings, std::string_view value) { return set_mode(settings.report, report_modes, value); }},
    {"oomwhy-comment", "OOMWHY_COMMENT", "append|always|if-empty|off",
     "Whether the job's comment gets the reason for a kill, and with always a healthy job's peak.",
     &UserChoices::comment,
     [](Settings& settings, std::string_view value) { return set_mode(settings.comment, comment_modes, value); }},
    {"oomwhy-retry", "OOMWHY_RETRY", "N|workflow",
     "sbatch: run the job again with more memory after it has run out, at most N times; or leave that to your workflow "
     "tool.",
     &UserChoices::retry, set_owners_retries},
    {"oomwhy-warn", "OOMWHY_WARN", "PERCENT[:SIGNAL]",
     "Print a line, and send the signal once, when memory passes this share of the limit.", &UserChoices::warn,
     [](Settings& settings, std::string_view value) { return set_warning(settings.warning, value, true); }},
    {"oomwhy-profile", "OOMWHY_PROFILE", "DIRECTORY",
     "Keep the job's memory over time, for `oomwhy profile`. By default under its working directory.",
     &UserChoices::profile, set_profile, false},
    {"oomwhy-auto", "OOMWHY_AUTO", "GROUP",
     "sbatch: size the job's memory from your earlier runs, and run it again if that was too little. The script must "
     "be safe to run twice.",
     &UserChoices::auto_size, set_auto_group, false},
    {"oomwhy-input", "OOMWHY_INPUT", "PATH",
     "sbatch: the job's input files, whose size --oomwhy-auto follows. %a is an array's index, and %1 the script's "
     "first argument.",
     &UserChoices::input, set_input},
}};

void apply_user_choices(Settings& settings, const UserChoices& choices) {
    const bool site_forbids_comment = settings.comment == CommentMode::off;
    for (const UserOption& option : user_options) {
        const std::optional<std::string>& choice = choices.*option.choice;
        if (const Problem problem = choice ? option.set(settings, *choice) : std::nullopt)
            settings.problems.push_back(format("ignoring {}: {}", option.variable, *problem));
    }
    if (site_forbids_comment) settings.comment = CommentMode::off;
}

std::array<std::string, 2> variables_of_option(std::string_view option) {
    std::string variable = std::string("_SLURM_SPANK_OPTION_oomwhy_").append(option);
    std::replace(variable.begin(), variable.end(), '-', '_');
    return {variable, "SLURM_SPANK_" + variable};
}

std::string signal_name(int signal) {
    for (const auto& [number, name] : signals) {
        if (number == signal) return format("SIG{}", name);
    }
    return format("signal {}", signal);
}

} // namespace oomwhy
