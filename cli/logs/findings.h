// What a log says about memory.
#pragma once

#include "base/bytes.h"
#include "model/code.h"
#include "model/job_id.h"
#include "model/request.h"

#include <vector>

namespace oomwhy {

enum class Meaning {
    certain,
    probable,   // General words, from a program that the catalogue does not know. They count only in an error line.
    inferred,   // A clue beside the message names what ran out. It is as uncertain as general words.
    harmless,   // Healthy runs print it. Its stanza hides it from those below.
    other_kill, // A kill that was not for memory. It explains the log's signs of SIGKILL.
};

constexpr std::string_view figure_mark = "{figure}";

struct MessageKind {
    Code code;
    std::string_view what; // The headline.
    std::string_view cure;
    std::string_view setting = {}; // The program's own, which the cure changes.
    Meaning meaning = Meaning::certain;
    std::string_view cure_with_figure = {}; // For where the program asks for a figure, in the place of figure_mark.
};

// A message from the catalogue, and the others like it.
struct LoggedFailure {
    MessageKind kind;
    std::string_view runtime;
    std::uint64_t line_number;
    std::string line;          // Bounded, but not yet escaped.
    std::optional<Bytes> size; // What the program asked for, or what a victim held. Unlimited if it overflowed.
    std::uint64_t count;       // Of the lines with this wording.
    std::optional<Bytes> capacity = {};       // Of the GPU, or the limit of a kill.
    std::optional<std::uint64_t> figure = {}; // What the program asks for its setting.
    std::string victim = {};
    std::optional<JobId> job = {}; // Where Slurm's own line names one.

    bool is_kill() const;
};

// What the plugin printed: a report of several lines, or a note of one.
struct LoggedReport {
    std::optional<Code> code; // Nothing for a note that has none, such as the total of a step's kills.
    std::uint64_t line_number;
    std::vector<std::string> lines;            // Each from "oomwhy: " on. Bounded, but not yet escaped.
    std::optional<JobId> job = {};             // A note that names none has that of the report before it.
    std::optional<MemoryRequest> request = {}; // The largest that its lines advise.

    bool is_kill() const;
};

struct LogFindings {
    std::string file;
    std::uint64_t line_count = 0;
    std::vector<LoggedReport> reports; // In the log's order: the first few of each code, and its last.
    std::uint64_t reports_left_out = 0;
    std::optional<LoggedFailure> slurm_kill; // Slurm's own line about a kill, where no report explains one.
    std::vector<LoggedFailure> failures;     // The one that best explains the log first.
    // srun's line that a step had to wait. Alone it proves nothing about memory, so nothing here counts or shows it.
    std::optional<LoggedFailure> waiting_step;

    bool empty() const { return reports.empty() && !slurm_kill && failures.empty(); }
    // Whether the plugin's report of a kill is there.
    bool has_kill_report() const;
    // By that report, or in the words of Slurm or of whatever else killed.
    bool has_kill() const;
    // The code that best explains the log: a kill outranks the plugin's notes, and those outrank text.
    // A sign of SIGKILL yields to all of them.
    std::optional<Code> main_code() const;
};

// What is known of the job that wrote the log. `oomwhy log` knows nothing.
struct LogContext {
    std::optional<Bytes> allocation; // On one node.
    bool succeeded = false;          // Then text is only quoted: programs catch such errors and go on.
    bool kill_is_explained = false;  // By the caller. Slurm's line about it is then left out, and text is only quoted.
    bool state_explains_sigkill = false;    // As TIMEOUT or CANCELLED does. Signs of SIGKILL are then left out.
    std::optional<Bytes> largest_node = {}; // The most memory of any node that the job could use.
    std::optional<Bytes> most_used = {};    // On one node. An upper bound.
};

} // namespace oomwhy
