// A job as sacct and squeue know it.
#pragma once

#include "model/allocation.h"
#include "model/comment.h"
#include "policy/peak.h"

#include <chrono>
#include <ctime>
#include <utility>

namespace oomwhy {

struct JobStep {
    std::string name, nodes; // "batch" or "0"
    std::uint64_t tasks = 1, node_count = 1;
    std::optional<Bytes> max_rss; // Of its largest task.
    std::optional<std::time_t> start, end;
};

// One of sbatch's options for memory, with its value.
struct MemoryOption {
    std::string name; // "mem", "mem-per-cpu" or "mem-per-gpu"
    Bytes size;
};

// From a job's start to its end. A job that is requeued has several.
struct Run {
    std::string state, nodes, requested_memory, exit_code;
    std::optional<Record> record;
    std::vector<std::pair<std::string, std::string>> keys;
    std::vector<std::string> oom_steps; // Those that Slurm ended as OUT_OF_MEMORY.
    std::optional<Bytes> max_rss;
    std::optional<Peak> peak; // From the record of a run that had no trouble: the largest on any of its nodes.
    std::optional<Bytes> peak_node_memory; // What it had on the node of that peak.
    std::string reason; // Why it is pending, in Slurm's word: "Resources". Only where the query names the job.

    // From Detail::usage on.
    std::string alloc_tres, requested_tres; // "cpu=2,mem=1.50G,node=1"
    std::optional<std::chrono::seconds> time_limit;
    std::optional<std::time_t> submit, start, end;
    std::vector<JobStep> steps;
    bool has_exact_exit_code = false; // The controller's. Most releases of sacct take 128 off a code above that.

    bool was_hit() const { return record || !oom_steps.empty() || state == "OUT_OF_MEMORY"; }
    bool had_kill() const;
    bool has_ended() const;
    // Where it was hit, or else all of its nodes.
    std::string_view node() const { return record && !record->where().node.empty() ? record->where().node : nodes; }
    // The count of "cpu", "node" or "gres/gpu" in AllocTRES.
    std::optional<std::uint64_t> allocated(std::string_view resource) const;
    std::optional<std::uint64_t> requested(std::string_view resource) const; // The same in ReqTRES.
    // The mean: with --mem-per-cpu, one node can have more than another.
    std::optional<Bytes> memory_per_node() const;
    // The record's next request, if that is the job's and not a step's.
    std::optional<MemoryOption> advised_request() const;
};

// How it was submitted, from Detail::submission on. What Slurm does not tell is empty.
struct Submission {
    bool is_batch = false;
    std::string directory, line, script, batch_node;
    // As given to sbatch, with their % patterns. An empty one is Slurm's default.
    std::optional<std::string> output, error;
};

struct Job {
    std::string id; // As users know it: "5_3", "7+1", or "5_[4-9]" for tasks that wait.
    std::uint32_t raw_id = 0;
    std::string user, name;
    std::string partition, account; // From Detail::usage on.
    std::string rule;               // Snakemake's.
    Run last;
    std::vector<Run> earlier; // The oldest first.
    Submission submission;

    // The latest run that was hit, if any was.
    const Run* hit_run() const;
    std::optional<std::uint32_t> array_index() const;
    // One, except for the tasks of an array that still wait.
    std::uint64_t task_count() const;
    // Its name, or its Snakemake rule: what jobs that do the same work have in common. Not yet escaped.
    std::string work_name() const;
    StepIdentity identity(const Run& run) const;
};

// A requeue keeps the comment, so a run can show the record of an earlier one. This moves it to where it belongs.
void return_record_to_its_run(Job& job);

// "rule_align_wildcards_a" gives "align". Empty for any other comment.
std::string_view snakemake_rule(std::string_view comment);

// What its exit code means, as "exit code 1" or "signal 11 (SIGSEGV: ...)". Empty if it tells nothing.
std::string exit_phrase(const Run& run);

enum class Fault { request, site, unknown };
constexpr Names<Fault, 3> fault_names = {{"request", "site", "unknown"}};
Fault fault_of(const Run& run);

} // namespace oomwhy
