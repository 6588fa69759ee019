#include "policy/processes.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::uint64_t far_above_times = 4;
constexpr double notable_rest_percent = 5; // Of the victim's size. Less is what malloc keeps in hand.
// How far the address spaces of processes that are alike may differ in all, in percent of the victim's allocation.
constexpr double likely_alike_percent = 50;
constexpr double surely_alike_percent = 2; // With more, the threads' stacks of a pool's parent pass for an allocation.

// The kernel's report is kept only as sums, so this is exact for three processes, or where the others are equal.
Bytes smallest_of(const ProcessGroup& group) {
    return group.total - group.largest - group.second_largest * (std::max<std::uint64_t>(group.count, 2) - 2);
}

bool is_member(const std::optional<Victim>& victim, const ProcessGroup& group) {
    return victim && victim->name == group.name && victim->address_space;
}

Bytes rest_of(const std::optional<Victim>& victim, const ProcessGroup& group) {
    const Bytes rest = is_member(victim, group) ? victim->still_to_touch.value_or(Bytes()) : Bytes();
    return rest >= group.largest.percent(notable_rest_percent) ? rest : Bytes();
}

// What the victim has allocated beyond a process that has not begun its work.
Bytes allocation_of_victim(const ProcessGroup& group, const std::optional<Victim>& victim) {
    return group.largest - smallest_of(group) + rest_of(victim, group);
}

// As MPI ranks have, while they fill it at different speeds.
bool all_have_allocated(const ProcessGroup& group, const std::optional<Victim>& victim, double tolerance_percent) {
    if (!is_member(victim, group)) return false;
    const Bytes if_alike = *victim->address_space * group.count;
    const Bytes difference = std::max(if_alike, group.address_space) - std::min(if_alike, group.address_space);
    return difference <= allocation_of_victim(group, victim).percent(tolerance_percent);
}

// A pool's parent has its workers' name, and so have the workers that got no task.
std::uint64_t count_workers(const ProcessGroup& group, const std::optional<Victim>& victim, std::uint32_t cpus) {
    if (is_member(victim, group) && victim->grew_alone) return 1;
    const bool is_one_for_each_cpu = group.count == cpus; // As ranks are.
    if (all_have_allocated(group, victim, is_one_for_each_cpu ? likely_alike_percent : surely_alike_percent))
        return group.count;
    // Above what they all have, such as an interpreter and its modules.
    const Bytes base = smallest_of(group);
    if (group.largest - base >= (group.second_largest - base) * far_above_times && group.count > 2) return 1;
    if (group.largest >= group.second_largest * far_above_times) return 1;
    if (is_one_for_each_cpu) return group.count;

    const std::uint64_t without_parent = group.count - 1;
    if (rest_of(victim, group) == Bytes()) return without_parent;
    const Bytes allocation = allocation_of_victim(group, victim);
    const Bytes not_allocated = *victim->address_space * group.count - group.address_space;
    const std::uint64_t idle = std::min((not_allocated + allocation / 2).count() / allocation.count(), group.count);
    return std::min(std::max<std::uint64_t>(group.count - idle, 2), without_parent);
}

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

bool is_imbalanced(const ProcessGroup& group, const std::optional<Victim>& victim) {
    if (group.count < 2 || group.second_largest == Bytes()) return false;
    if (is_member(victim, group) && victim->grew_alone) return group.largest >= group.second_largest.percent(150);
    return group.largest >= group.second_largest * far_above_times &&
           !all_have_allocated(group, victim, likely_alike_percent);
}

Bytes growth_of_workers(const ProcessGroup& group, const std::optional<Victim>& victim, std::uint32_t cpus) {
    const std::uint64_t workers = group.count < 2 ? 1 : count_workers(group, victim, cpus);
    if (workers < 2) return Bytes();
    // As a difference, so that the pages that they share are counted once.
    const Bytes held = group.total - smallest_of(group) * (group.count - workers);
    return (group.largest + rest_of(victim, group)) * workers - held;
}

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
