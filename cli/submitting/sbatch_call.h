// A call of sbatch that has yet to be made: its words, its script and its variables.
#pragma once

#include "settings/settings.h"
#include "slurm/submit_line.h"

namespace oomwhy {

using Variables = std::map<std::string, std::string>;

struct SbatchCall {
    std::vector<std::string> words; // Without the program's name.
    OptionWords typed;
    std::size_t script_at = 0;   // Past the words if none names a script.
    std::string script_path;     // Absolute. Empty with --wrap, and for stdin.
    Reading<std::string> script; // Or what --wrap has.
    SbatchOptions directives;
    Variables variables;   // Slurm's and oomwhy's.
    std::string directory; // Where the job is to run.

    // Of one of Slurm's options, by its long name, from wherever sbatch would take it. A flag's is empty.
    std::optional<std::string> value(std::string_view name) const;
    bool has(std::string_view name) const { return value(name).has_value(); }
    // Of oomwhy's.
    UserChoices choices() const;

    bool only_asks_for_help() const;
    bool reads_stdin() const { return script_path.empty() && !has("--wrap"); }
    std::vector<std::string> script_arguments() const;
    // As Slurm will have it.
    std::string job_name() const;
    void set_script(Reading<std::string> text);
};

// With no script yet, and no I/O but `is_file`.
SbatchCall parse_sbatch_call(std::vector<std::string> words, Variables variables, const std::string& own_directory,
                             const std::function<bool(const std::string&)>& is_file);
// In this process's directory and environment. A script on stdin is left unread.
SbatchCall read_sbatch_call(std::vector<std::string> words);

// With no links and no "..", if it exists.
std::string real_path(const std::string& path);

} // namespace oomwhy
