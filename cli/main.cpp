#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "commands/command.h"
#include "jobs/gather.h"
#include "slurm/program.h"

#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

constexpr const char* overview =
    R"(Usage: oomwhy [JOBID...]    say whether a job was short of memory, and what to change; by default, your last
       oomwhy watch         follow your running jobs' memory, or one job's, with the time until the limit
       oomwhy profile JOBID show where a job's memory went: over time, by stage and by program
       oomwhy list          list the jobs that ran out of memory
       oomwhy size JOBID    print the memory to ask for next time
       oomwhy sbatch ...    submit a job with the memory that its earlier runs call for
       oomwhy waste         show which jobs hold memory that they do not use
       oomwhy log FILE      explain the memory failures in any log, compressed or not, or in a directory of them
       oomwhy limit         in a job: print its memory limit
       oomwhy mark TEXT     in a job: say what it is doing, for the report of a kill
       oomwhy doctor        check the installation and Slurm's memory settings
       oomwhy digest        write to each user whose jobs keep being killed, or waste much
       oomwhy metrics       count the jobs that were hit and the memory that was not used, for Prometheus

Each takes --help, and all but sbatch --json. `oomwhy --version` prints the version.
list, size, waste and digest choose jobs as Slurm's own commands do:
  -u USER, -a for all users, -A ACCOUNT, -p PARTITION, -J NAME, -S SINCE, -E UNTIL and -j JOBID.

Examples:
  oomwhy 4242
  oomwhy 4242 --tasks
  oomwhy list --since now-30days --all-users --by cause
  oomwhy waste --all-users --by account

Exit status: 0 success, 1 a check found a problem, 2 bad usage, 3 no such job, 4 a Slurm command failed,
5 not in a job, 6 no memory limit, 7 something else is unavailable.)";

// As in sacct, squeue and sbatch. -j gives an operand.
const std::map<char, std::string> long_names = {{'h', "help"}, {'v', "verbose"}, {'a', "all-users"},
                                                {'u', "user"}, {'A', "account"}, {'p', "partition"},
                                                {'J', "name"}, {'S', "since"},   {'E', "until"}};

Arguments parse_arguments(const Command& command, int count, char** words) {
    std::vector<option> table = {{"help", no_argument, nullptr, 0}, {"json", no_argument, nullptr, 0}};
    table.reserve(table.size() + command.flags.size() + command.options.size() + 1);
    for (const std::string& name : command.flags) table.push_back({name.c_str(), no_argument, nullptr, 0});
    for (const std::string& name : command.options) table.push_back({name.c_str(), required_argument, nullptr, 0});
    std::string letters = ":j:";
    for (const auto& [letter, name] : long_names) {
        for (const option& one : table)
            letters += one.name != name ? "" : letter + std::string(one.has_arg == no_argument ? "" : ":");
    }
    table.push_back({});

    Arguments arguments;
    for (int index = 0, found = 0;
         (found = ::getopt_long(count, words, letters.c_str(), table.data(), &index)) != -1;) {
        if (found == ':') throw CommandError(Exit::usage, in_quotes(words[optind - 1]) + " needs a value");
        if (found == '?') {
            const std::string word = optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : words[optind - 1];
            throw CommandError(Exit::usage, in_quotes(word) + " is not an option of this command");
        }
        const std::string value = optarg != nullptr ? optarg : "";
        if (found == 'j') {
            arguments.operands.push_back(value);
        } else {
            arguments.options[found == 0 ? table[static_cast<std::size_t>(index)].name
                                         : long_names.at(static_cast<char>(found))] = value;
        }
    }
    arguments.operands.insert(arguments.operands.end(), words + optind, words + count);
    return arguments;
}

// With no command's name: a filter asks for a list, as it does of sacct, and a file that names no job for its messages.
Command implied_command(const std::vector<std::string>& words) {
    const auto is_filter = [](std::string_view word) {
        return has_item("-u,-a,-A,-p,-J,-S,-E", word.substr(0, 2)) ||
               has_item("--user,--all-users,--account,--partition,--name,--since,--until",
                        word.substr(0, word.find('=')));
    };
    const auto is_log = [](const std::string& word) {
        return !parse_job_operand(word) && ::access(word.c_str(), F_OK) == 0;
    };
    if (std::any_of(words.begin(), words.end(), is_filter)) return list_command();
    return std::any_of(words.begin(), words.end(), is_log) ? log_command() : explain_command();
}

// A parent can leave SIGCHLD ignored, which loses Slurm's exit statuses, or a standard descriptor closed, whose number
// the next pipe would take. A descriptor that is open the wrong way round fails as a closed one does.
void undo_inherited_state() {
    std::signal(SIGCHLD, SIG_DFL);
    for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

Exit run(int count, char** words) {
    // Any command takes --json, so it may come before the command's name too.
    if (count > 2 && std::string_view(words[1]) == "--json" && words[2][0] != '-') std::swap(words[1], words[2]);
    const std::string first = count > 1 ? words[1] : "";
    if (first == "--help" || first == "-h" || first == "help" || first == "--version") {
        print_line(first == "--version" ? "oomwhy " OOMWHY_VERSION : overview);
        return Exit::ok;
    }
    const std::map<std::string, Command (*)()> named = {
        {"list", list_command},       {"size", size_command},     {"metrics", metrics_command},
        {"log", log_command},         {"doctor", doctor_command}, {"limit", limit_command},
        {"mark", mark_command},       {"waste", waste_command},   {"watch", watch_command},
        {"profile", profile_command}, {"digest", digest_command}};
    const auto found = named.find(first);
    const int skipped = found == named.end() ? 0 : 1;
    const Command command = found == named.end() ? implied_command({words + 1, words + count}) : found->second();
    const Arguments arguments = parse_arguments(command, count - skipped, words + skipped);
    if (arguments.has("help")) {
        print_line(command.help);
        return Exit::ok;
    }
    if (arguments.operands.size() < command.least_operands) throw CommandError(Exit::usage, "an argument is missing");
    if (arguments.operands.size() > command.most_operands) {
        throw CommandError(Exit::usage, in_quotes(arguments.operands.back()) + " is one argument too many");
    }
    return command.run(arguments);
}

constexpr Names<SlurmError::Kind, 6> cures = {
    {"", ": see --timeout", ": give --since one such as now-7days or 2026-01-31",
     ": give --until one such as now-7days or 2026-01-31", ": give an earlier --since", ": give a later --since"}};

int fail(Exit status, const std::exception& error, std::string_view cure = {}) {
    warn(format("{}{}", error.what(), cure));
    return static_cast<int>(status);
}

} // namespace
} // namespace oomwhy

int main(int count, char** words) {
    using namespace oomwhy;
    undo_inherited_state();
    try {
        if (const auto status = count > 0 ? run_as_sbatch({words, words + count}) : std::nullopt) return *status;
        const Exit status = run(count, words);
        flush_output();
        return static_cast<int>(status);
    } catch (const CommandError& error) {
        return fail(error.status, error, error.status == Exit::usage ? " (see --help)" : "");
    } catch (const NoSuchJob& error) {
        return fail(Exit::no_such_job, error);
    } catch (const SlurmError& error) {
        return fail(Exit::slurm_failed, error, cures.of(error.kind));
    } catch (const std::exception& error) {
        return fail(Exit::unavailable, error);
    }
}
