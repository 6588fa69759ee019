// Which jobs do the same work, so that one's size can come from the others.
#pragma once

#include "submitting/sbatch_call.h"

namespace oomwhy {

// Records keep these, so they never change.
std::uint64_t digest_of(std::string_view text);
std::string digest_text(std::string_view text);

struct Group {
    std::string digest;
    std::string name; // For a message. Not yet escaped.
    bool is_of_workflow = false;
};

// What a job's group follows from. Paths are real ones.
struct JobNames {
    std::string name;
    std::string script; // Empty with --wrap, and for stdin.
    std::string rule;   // Snakemake's.
    std::string directory;
    std::string chosen = {}; // By --oomwhy-auto=GROUP.
};
// Nothing for a job that has only a default name.
std::optional<Group> group_of(const JobNames& job);

JobNames names_of(const SbatchCall& call, const std::string& chosen);

// Tells one sample from another within a group, and is the same when a workflow tool tries that sample again.
std::uint64_t sample_digest(std::string_view job_name, std::string_view own_comment);

} // namespace oomwhy
