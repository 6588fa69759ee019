// The rows of sacct and squeue.
#pragma once

#include "slurm/program.h"

namespace oomwhy {

using Row = std::vector<std::string_view>;
using Words = std::vector<std::string>;

// Splits a command's output into rows as it comes. Comments and job names may hold "|" and newlines, so each
// field ends with a random delimiter that their authors could not have known.
class RowSplitter {
public:
    RowSplitter(std::size_t field_count, std::function<void(const Row&)> on_row);

    const std::string& delimiter() const { return delimiter_; }
    void add(std::string_view piece);
    // False if the output stopped in the middle of a row, or was not rows at all.
    bool ended_cleanly() const;

private:
    std::size_t field_count_;
    std::function<void(const Row&)> on_row_;
    std::string delimiter_;
    std::string pending_;
};

Outcome read_sacct_rows(const Words& columns, const Words& options, const std::function<void(const Row&)>& visit);
// Of every job that the controller still has. One that it does not know is no failure. Throws if squeue fails.
void read_squeue_rows(const Words& columns, const Words& options, const std::function<void(const Row&)>& visit);

} // namespace oomwhy
