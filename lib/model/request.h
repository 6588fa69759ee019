// What a job asks for, and what Slurm says that it has.
#pragma once

#include "base/bytes.h"
#include "base/names.h"

#include <functional>

namespace oomwhy {

// One of sbatch's options for memory, with its value. A size of zero per node is all of the node.
struct MemoryRequest {
    enum class Per { node, cpu, gpu };
    Per per = Per::node;
    Bytes size;

    // What this would give on a node where `present`, of the same option unless this is --mem, gave `share`.
    Bytes on_node(const MemoryRequest& present, Bytes share) const {
        return per == Per::node ? size : share.scaled(size, present.size);
    }
};
constexpr Names<MemoryRequest::Per, 3> request_options = {{"mem", "mem-per-cpu", "mem-per-gpu"}};

// "--mem-per-cpu=3G"
std::string request_phrase(const MemoryRequest& request);

// A list of trackable resources: "cpu=2,mem=1.50G,gres/gpu=1". Slurm's database has numbers for their names.
void for_each_tres(std::string_view list,
                   const std::function<void(std::string_view name, std::string_view value)>& visit);
// Empty if it is not in the list.
std::string_view tres_value(std::string_view list, std::string_view name);
std::optional<Bytes> tres_memory(std::string_view list);
// Of "cpu", "node" or "gres/gpu". Nothing for zero.
std::optional<std::uint64_t> tres_count(std::string_view list, std::string_view name);

} // namespace oomwhy
