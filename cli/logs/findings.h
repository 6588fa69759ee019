// What a log says about memory.
#pragma once

#include "base/bytes.h"
#include "logs/catalogue.h"
#include "model/job_id.h"
#include "model/request.h"

namespace oomwhy {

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

} // namespace oomwhy
