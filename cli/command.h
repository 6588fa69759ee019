// What the commands share: their arguments and their ways to end.
#pragma once

#include "base/bytes.h"

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace oomwhy {

// Scripts depend on these.
enum class Exit {
    ok = 0,
    problems_found = 1,
    usage = 2,
    no_such_job = 3,
    slurm_failed = 4,
    not_in_job = 5,
    no_limit = 6,
    unavailable = 7,
};

struct CommandError : std::runtime_error {
    CommandError(Exit status_, const std::string& message) : std::runtime_error(message), status(status_) {}
    Exit status;
};

struct Arguments {
    std::map<std::string, std::string> options; // A flag's value is empty.
    std::vector<std::string> operands;

    bool has(const std::string& option) const { return options.count(option) != 0; }
    std::optional<std::string> value(const std::string& option) const {
        return has(option) ? std::optional(options.at(option)) : std::nullopt;
    }
};

struct Command {
    std::vector<std::string> flags;
    std::vector<std::string> options; // Those that take a value.
    std::size_t least_operands, most_operands;
    const char* help;
    Exit (*run)(const Arguments&);
};

Command explain_command();
Command list_command();
Command log_command();
Command size_command();
Command waste_command();
Command watch_command();
Command metrics_command();
Command doctor_command();
Command limit_command();
Command mark_command();

// The size of the unit that --unit names, if it was given.
std::optional<Bytes> unit_option(const Arguments& arguments);
// Throws what a failed call of liboomwhy means for a command.
void require_library_success(int status);

void print_line(const std::string& text);
void warn(const std::string& text);

} // namespace oomwhy
