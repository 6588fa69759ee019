// A job with its runs, what its files say, and what follows from all that.
#pragma once

#include "logs/findings.h"
#include "model/record.h"
#include "slurm/measurement.h"
#include "slurm/output_path.h"

#include <memory>

namespace oomwhy {

struct Run : RunRow {
    std::shared_ptr<const Record> record = {};  // Of an incident.
    std::optional<Peak> peak = {};              // Of a run that had none: the largest on any of its nodes.
    std::optional<Bytes> peak_node_memory = {}; // What it had on the node of that peak.
    std::uint64_t mib_seconds_given_back = 0;   // Where its memory was lowered while it ran.

    // From `conclude`.
    std::optional<Code> code = {};             // What best explains it.
    std::optional<MemoryRequest> advised = {}; // By its reports, for the job and not for a step.

    const Incident* incident() const { return record ? record->incident() : nullptr; }
    // By what Slurm keeps.
    bool was_hit() const { return record || !oom_steps.empty() || state == RunState::out_of_memory; }
    bool had_kill() const { return record && oom_steps.empty() ? incident()->kill() != nullptr : was_hit(); }
    // By that, or by its output: it had a kill, a stall, or a failure after a warning.
    bool was_short() const { return cause_of(code) || code == Code::over_memory_kill; }
    // A run that was cancelled while it waited has not.
    bool has_started() const { return state == RunState::running || !steps.empty(); }
    // Where it was hit, or else all of its nodes.
    std::string_view node() const { return record && !record->is_tag_alone ? record->where().node : nodes; }
    std::uint64_t node_count() const { return tres_count(alloc_tres, "node").value_or(1); }
    // Of all its nodes. Until it starts, what it asks for.
    std::optional<Bytes> memory() const;
    // The mean: with --mem-per-cpu, one node can have more than another.
    std::optional<Bytes> memory_per_node() const;
};

struct JobOutput {
    OutputPath place;
    Reading<LogFindings> log;           // Without what is known to be of another job.
    LogFindings of_last_run = {};       // A job that runs again goes on writing to the same file.
    bool is_shared = false;             // With other jobs, so only what names this one was kept.
    bool has_unattributed_text = false; // A shared file has a message about memory, which may be any of theirs.

    bool is_checked() const { return log && !is_shared; }
};

// A step that had all of the job's memory and only some of its CPUs, while another waited.
struct BlockingStep {
    std::string name;
    std::uint64_t steps_at_once; // As the job's CPUs allow.
};

struct Job : JobIdentity {
    std::vector<Run> runs;   // The oldest first. Never none.
    std::string rule = {};   // Snakemake's.
    SizeKeys size_keys = {}; // From any run's record.

    // These stay empty in a list of any length.
    Measurement measurement = {};
    std::shared_ptr<const SubmittedCommand> command = {};
    std::vector<JobOutput> outputs = {};

    // From `conclude`.
    std::optional<MemoryRequest> asked = {}; // Its size is zero where only the option is known.
    std::optional<BlockingStep> blocking_step = {};

    const Run& last() const { return runs.back(); }
    // The latest run that was hit, or null.
    const Run* hit_run() const;
    bool was_hit_only_earlier() const { return hit_run() != nullptr && !last().was_hit(); }
    // Whether every line that it wrote was read, and is known to be its own.
    bool is_output_checked() const;
    // Slurm's reason, if the run that oomwhy asked for could not start. Otherwise empty.
    std::string_view stuck_reason() const;
    // Its name, or its Snakemake rule: what jobs that do the same work have in common. Not yet escaped.
    std::string work_name() const;
};

enum class Fault { request, site, unknown };
constexpr Names<Fault, 3> fault_names = {{"request", "site", "unknown"}};
Fault fault_of(const Run& run);

} // namespace oomwhy
