#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>

namespace oomwhy {

using Indices = std::set<std::uint32_t>;

// A job as its owner knows it: "4242", an array's task "5_3", or a heterogeneous job's part "7+1".
struct JobId {
    std::uint32_t number = 0;
    std::optional<std::uint32_t> task = {}, part = {};
    std::string waiting = {}; // "1,4-20:2%3" of "5_[1,4-20:2%3]": tasks that Slurm still keeps as one.

    // A step's suffix is dropped.
    static std::optional<JobId> parse(std::string_view text);
    std::string text() const;

    bool is_of_array() const { return task || !waiting.empty(); }
    // The array or the heterogeneous job that it belongs to, or else itself.
    JobId whole() const { return {number}; }
    // Empty unless it is of an array.
    Indices indices() const;
    auto fields() { return std::tie(number, task, part, waiting); }
    bool operator==(const JobId& other) const {
        return number == other.number && task == other.task && part == other.part && waiting == other.waiting;
    }
};

// "1-3,7", as --array takes it.
std::string index_ranges(const Indices& indices);

} // namespace oomwhy
