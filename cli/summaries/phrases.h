// Pieces of sentences that the command's summaries share. All are escaped.
#pragma once

#include "jobs/current_use.h"
#include "jobs/rerun.h"
#include "text/message.h"

namespace oomwhy {

constexpr std::size_t longest_path = 4096;

// "\"align\" of alice"
std::string name_and_owner(const Job& job);
// What its exit code means, as "exit code 1" or "signal 11 (SIGSEGV: ...)". Empty if it tells nothing.
std::string exit_phrase(const Run& run);
// "FAILED, exit code 1", or "PENDING (Resources)"
std::string end_phrase(const Run& run);
// "4 tasks (1-3,7)"
std::string tasks_phrase(const Indices& indices);
// Why an output file does not show all that the job wrote.
std::string unchecked_phrase(const JobOutput& output);
// The message in its output that explains its last run, if one does.
std::optional<Message> deciding_message(const Job& job);

// "from 1 run; it narrows with more"
std::string size_reason(const NextSize& next);
// The method, a line for each step of it.
std::vector<std::string> size_method(const NextSize& next);
// It ends with a line to paste.
std::string rerun_text(const Rerun& rerun, const MessageStyle& style);

// "uses 5.9 GiB of its 8 GiB on n17", to follow the job's name.
std::string use_phrase(const MemoryUse& use);
// What sstat's figures count.
const char* figure_phrase(SstatFigure figure);

} // namespace oomwhy
