#include "base/format.h"
#include "command.h"
#include "report/escape.h"

#include <getopt.h>

#include <cstdio>

namespace oomwhy {
namespace {

constexpr const char* overview = R"(Usage: oomwhy JOBID       explain why a job ran out of memory
       oomwhy list        list the jobs that did
       oomwhy log FILE    explain the memory failures in any log
       oomwhy limit       in a job: print its memory limit
       oomwhy mark TEXT   in a job: say what it is doing, for the report of a kill
       oomwhy doctor      check the installation and Slurm's memory settings

Each takes --help and --json. `oomwhy --version` prints the version.

Examples:
  oomwhy 4242
  oomwhy list --since now-30days --all-users --by cause

Exit status: 0 success, 1 doctor found a problem, 2 bad usage, 3 no such job, 4 a Slurm command failed,
5 not in a job, 6 no memory limit, 7 something else is unavailable.)";

Arguments parse_arguments(const Command& command, int count, char** words) {
    std::vector<option> table = {{"help", no_argument, nullptr, 0}, {"json", no_argument, nullptr, 0}};
    table.reserve(table.size() + command.flags.size() + command.options.size() + 1);
    for (const std::string& name : command.flags) table.push_back({name.c_str(), no_argument, nullptr, 0});
    for (const std::string& name : command.options) table.push_back({name.c_str(), required_argument, nullptr, 0});
    table.push_back({});

    Arguments arguments;
    for (int index = 0, found = 0; (found = ::getopt_long(count, words, ":h", table.data(), &index)) != -1;) {
        if (found == ':') throw CommandError(Exit::usage, in_quotes(words[optind - 1]) + " needs a value");
        if (found == '?') {
            const std::string word = optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : words[optind - 1];
            throw CommandError(Exit::usage, in_quotes(word) + " is not an option of this command");
        }
        arguments.options[found == 'h' ? "help" : table[static_cast<std::size_t>(index)].name] =
            optarg != nullptr ? optarg : "";
    }
    arguments.operands.assign(words + optind, words + count);
    return arguments;
}

Exit run(int count, char** words) {
    const std::string first = count > 1 ? words[1] : "";
    if (first.empty()) throw CommandError(Exit::usage, "give a job's id or a command");
    if (first == "--help" || first == "-h" || first == "help" || first == "--version") {
        print_line(first == "--version" ? "oomwhy " OOMWHY_VERSION : overview);
        return Exit::ok;
    }
    const std::map<std::string, Command (*)()> named = {{"list", list_command},
                                                        {"log", log_command},
                                                        {"doctor", doctor_command},
                                                        {"limit", limit_command},
                                                        {"mark", mark_command}};
    const auto found = named.find(first);
    const int skipped = found == named.end() ? 0 : 1;
    const Command command = found == named.end() ? explain_command() : found->second();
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

} // namespace
} // namespace oomwhy

int main(int count, char** words) {
    using namespace oomwhy;
    try {
        const Exit status = run(count, words);
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
        return static_cast<int>(status);
    } catch (const CommandError& error) {
        std::fprintf(stderr, "oomwhy: %s%s\n", error.what(), error.status == Exit::usage ? " (see --help)" : "");
        return static_cast<int>(error.status);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "oomwhy: %s\n", error.what());
        return static_cast<int>(Exit::unavailable);
    }
}
