#include "slurm/rows.h"

#include "base/format.h"
#include "base/text.h"

#include <random>

namespace oomwhy {
namespace {

Outcome read_rows(Words command, const Words& options, RowSplitter& rows) {
    command.insert(command.end(), options.begin(), options.end());
    Outcome outcome = run_program(command, [&rows](std::string_view piece) { rows.add(piece); });
    if (outcome.succeeded && !rows.ended_cleanly()) return {false, "its output is not in the form that was asked for"};
    return outcome;
}

} // namespace

RowSplitter::RowSplitter(std::size_t field_count, std::function<void(const Row&)> on_row)
    : field_count_(field_count), on_row_(std::move(on_row)), delimiter_(format("\x1f{:08x}", std::random_device()())) {}

void RowSplitter::add(std::string_view piece) {
    pending_ += piece;
    const std::string_view text = pending_;
    std::size_t row_start = 0;
    Row row;
    for (std::size_t start = 0, end = 0; (end = text.find(delimiter_, start)) != std::string_view::npos;) {
        row.push_back(text.substr(start, end - start));
        start = end + delimiter_.size();
        if (row.size() < field_count_) continue;
        consume(row.front(), "\n");
        on_row_(row);
        row.clear();
        row_start = start;
    }
    pending_.erase(0, row_start);
}

bool RowSplitter::ended_cleanly() const {
    return trim(pending_).empty();
}

Outcome read_sacct_rows(const Words& columns, const Words& options, const std::function<void(const Row&)>& visit) {
    RowSplitter rows(columns.size(), visit);
    Words command = {"sacct",
                     "--noheader",
                     "--parsable",
                     "--duplicates",
                     "--delimiter=" + rows.delimiter(),
                     "--format=" + join(columns, ",")};
    // The other commands read this for themselves.
    if (const auto cluster = variable("SLURM_CLUSTERS"); !cluster.empty())
        command.push_back(format("--clusters={}", cluster));
    return read_rows(command, options, rows);
}

void read_squeue_rows(const Words& columns, const Words& options, const std::function<void(const Row&)>& visit) {
    RowSplitter rows(columns.size(), visit);
    const std::string end = ":0" + rows.delimiter(); // A width of 0 cuts nothing.
    const Outcome outcome = read_rows(
        {"squeue", "--noheader", "--all", "--states=all", "--Format=" + join(columns, end + ',') + end}, options, rows);
    if (!contains(outcome.errors, "Invalid job id")) require_success("squeue", outcome);
}

} // namespace oomwhy
