#include "policy/own_buffer.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr double much_of_limit_percent = 25;

constexpr std::array own_buffers = {
    OwnBuffer{"samtools", "for sorting", "-m, which is for each thread"},
    OwnBuffer{"bcftools", "for sorting", "-m"},
    OwnBuffer{"sambamba", "for sorting", "-m"},
    OwnBuffer{"sort", "for sorting", "-S"},
    OwnBuffer{"xz", "for compressing", "-M"},
    OwnBuffer{"zstd", "for compressing", "a lower level or fewer threads"},
    OwnBuffer{"plink", "for its workspace", "--memory"},
    OwnBuffer{"plink2", "for its workspace", "--memory"},
    OwnBuffer{"diamond", "for a block of sequences", "--block-size"},
    OwnBuffer{"mmseqs", "for a part of the database", "--split-memory-limit"},
    OwnBuffer{"kmc", "for counting", "-m"},
};

} // namespace

const OwnBuffer* own_buffer_of(std::string_view program) {
    const auto* found = std::find_if(own_buffers.begin(), own_buffers.end(),
                                     [program](const OwnBuffer& buffer) { return buffer.program == program; });
    return found == own_buffers.end() ? nullptr : found;
}

std::string find_own_buffer(const FullLimit& limit, const std::optional<Victim>& victim) {
    if (!limit.size) return {};
    const Bytes much = limit.size->percent(much_of_limit_percent);
    for (const ProcessGroup& group : limit.largest) {
        if (own_buffer_of(group.name) != nullptr && group.total >= much) return group.name;
    }
    return victim && victim->held >= much && own_buffer_of(victim->name) != nullptr ? victim->name : "";
}

} // namespace oomwhy
