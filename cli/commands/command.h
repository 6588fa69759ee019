// What the commands share: their arguments and their ways to end.
#pragma once

#include "slurm/job_rows.h"
#include "terminal/output.h"

#include <map>
#include <stdexcept>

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

    // Each of these throws on bad usage.
    void refuse_together(const char* option, const char* other) const;
    // From 1 to `most`.
    std::optional<std::uint64_t> number(const char* option, std::uint64_t most) const;
    // One of a list with commas, in any letter case.
    std::optional<std::string> choice(const char* option, std::string_view choices) const;
    // The size of the one that --unit names.
    std::optional<Bytes> unit() const;
    // The jobs that the filters choose.
    JobQuery query() const;
    // All operands.
    std::vector<JobId> job_ids() const;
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
Command digest_command();
Command watch_command();
Command profile_command();
Command metrics_command();
Command doctor_command();
Command limit_command();
Command mark_command();
// Nothing unless the words, with the program's name, are a call of sbatch. Otherwise its exit status.
std::optional<int> run_as_sbatch(const std::vector<std::string>& words);

// The options with which `list`, `size`, `waste` and `digest` choose their jobs.
Command with_filters(Command command);
#define OOMWHY_FILTERS_USAGE                                                                                           \
    "[--user USER | --all-users] [--account ACCOUNT] [--partition PARTITION] [--since TIME] [--until TIME]"
#define OOMWHY_FILTERS_HELP                                                                                            \
    "  -u, --user USER        the jobs of these users, and not your own\n"                                             \
    "  -a, --all-users        everybody's jobs, as far as sacct shows them to you\n"                                   \
    "  -A, --account ACCOUNT  only in these accounts\n"                                                                \
    "  -p, --partition NAME   only in these partitions; each of the three takes a list with commas\n"                  \
    "  -J, --name NAME        only the jobs of this name\n"                                                            \
    "  -S, --since TIME       as sacct's --starttime; the default is now-7days, or none for a job's id\n"              \
    "  -E, --until TIME       as sacct's --endtime; the default is now\n"
// "your jobs of the last 7 days"
std::string scope_phrase(const JobQuery& query);

// "4242", "5_3", "7+1", or the name of the job's output: "logs/slurm-4242.out".
std::optional<JobId> parse_job_operand(std::string_view typed);
// Throws on anything else.
JobId job_operand(std::string_view typed);
// The one that the caller submitted last. Throws if there is none.
JobId last_job();

// Throws what a failed call of liboomwhy means for a command.
void require_library_success(int status);

} // namespace oomwhy
