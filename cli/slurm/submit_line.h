// Reads the command that submitted a job. Slurm keeps its words with spaces between them, and no quotes.
#pragma once

#include "base/reading.h"
#include "model/request.h"

#include <map>
#include <vector>

namespace oomwhy {

// What Slurm keeps of how a job was submitted. What it does not tell is empty.
struct Submission {
    bool is_batch = false;
    std::string directory, line, script, batch_node;
    // As given to sbatch, with their % patterns. An empty one is Slurm's default.
    std::optional<std::string> output, error;
};

struct SbatchOption {
    std::string name;                 // "--mem". Those that this program looks for have their long name.
    std::optional<std::string> value; // None for a flag.
};
using SbatchOptions = std::vector<SbatchOption>;

struct SubmitLine {
    SbatchOptions options;           // --wrap is one of them.
    std::vector<std::string> script; // And its arguments. Empty with --wrap.
    bool is_complete = false;        // False if the script is gone, or the words can be read in two ways.
};

// Gives the path by which to name a script, if the text is one.
using ScriptFinder = std::function<std::optional<std::string>(const std::string&)>;

// "sbatch -J two words --mem=1G run.sh input"
SubmitLine parse_submit_line(std::string_view line, const ScriptFinder& find_script);

// The options at the start of some words, which still have their quotes' effect.
struct OptionWords {
    SbatchOptions options;
    std::vector<std::pair<std::size_t, std::size_t>> places; // Each one's first word, and the one after its last.
    std::size_t end = 0;
};
OptionWords parse_option_words(const std::vector<std::string>& words,
                               const std::function<bool(const std::string&)>& is_script = nullptr);

// An #SBATCH line before a script's first command.
struct Directive {
    std::string_view line;
    std::vector<std::string> words;
};
std::vector<Directive> directives_of(std::string_view script);
SbatchOptions parse_script_options(std::string_view script);

// They take the place of an #SBATCH line of the same kind, and yield to the command line.
constexpr Names<MemoryRequest::Per, 3> request_variables = {
    {"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"}};
// Nothing unless it is an option for memory.
std::optional<MemoryRequest> memory_request_of(const SbatchOption& option);
// The last of them.
std::optional<MemoryRequest> memory_request_in(const SbatchOptions& options);

// What can still be learnt of a job's options, from Slurm and from its script as that is now.
struct SubmittedCommand {
    SubmitLine line;
    Reading<SbatchOptions> script_options = SbatchOptions();

    // The command's value, or else the script's. Null if there is none.
    const std::string* value(std::string_view name) const;
};

// Reads each script only once.
class CommandReader {
public:
    // `name` is the job's, and so by default its script's.
    SubmittedCommand read(const Submission& submission, std::string_view name);

private:
    const Reading<SbatchOptions>& options_of_script(const std::string& path);

    std::map<std::string, Reading<SbatchOptions>> scripts_;
};

} // namespace oomwhy
