// What --oomwhy-auto and --oomwhy-input have settled at submission, for the job's nodes and its record.
#pragma once

#include "model/job_id.h"
#include "model/request.h"

namespace oomwhy {

// The part that the record keeps.
struct SizeKeys {
    std::string group = {};  // A digest. Empty if the job is of none.
    std::string layout = {}; // "4c1n2g": the CPUs, nodes and GPUs that it asked for.
    // The owner's own request, in a job that oomwhy was free to size.
    std::optional<MemoryRequest> requested = {};
    std::optional<Bytes> input = {};
    bool site_forbids_retry = false;

    // Whether a run with this request has less than its owner asked for.
    bool is_lowered(const std::optional<MemoryRequest>& request) const {
        return requested && request && request->per == requested->per && request->size < requested->size;
    }
};

struct SizePlan {
    SizeKeys keys = {};
    // The rest is for an array. The tasks at whose end those that still wait are sized.
    Indices learners = {};
    Bytes least = {}; // They get no less.
    std::optional<Bytes> largest_input = {};
};

// "group=5f1c9a0e77d2 layout=1c1n requested=mem:800M learners=5,10 least=0M". It is the user's text, from an sbatch of
// any release: what cannot be read is passed over.
std::string encode_size_plan(const SizePlan& plan);
SizePlan decode_size_plan(std::string_view text);

// Exact: "20M", "1234K" or "77B".
std::string input_text(Bytes size);
std::optional<Bytes> parse_input_size(std::string_view text);

constexpr std::size_t most_learners = 10;

} // namespace oomwhy
