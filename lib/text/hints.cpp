#include "text/hints.h"

#include "base/format.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

std::optional<Victim> victim_of(const Finding& finding) {
    const auto* kill = std::get_if<Kill>(&finding);
    return kill != nullptr ? kill->victim : std::nullopt;
}

std::string option_of(const Advice& advice) {
    return format("--{}", request_options.of(advice.option.value_or(MemoryRequest::Per::node)));
}

// As a record keeps it, so that the report and the record say the same.
std::string recorded_size(Bytes size) {
    return rounded_size(parse_slurm_size(slurm_size(size)).value_or(Bytes()));
}

std::string basis_phrase(const Incident& incident) {
    const Advice& advice = incident.advice;
    if (!advice.basis) return {};
    const auto victim = victim_of(incident.finding);
    switch (*advice.basis) {
    case Basis::allocation:
        if (!victim || !victim->still_to_touch) return " (an estimate: it was still filling a block of memory)";
        return format(" (an estimate: it was filling a block of memory, with about {} to go)",
                      recorded_size(*victim->still_to_touch));
    case Basis::workers: return " (an estimate: enough for each worker to grow as large as the largest)";
    case Basis::growth:
        return advice.lasts ? " (capped at three times the limit)"
                            : " (an estimate from its growth and its time limit)";
    case Basis::guess: break;
    }
    return " (a guess: nothing shows how much it needs)";
}

std::string lasting_phrase(const Advice& advice) {
    return advice.lasts ? format("; at this rate that lasts about {}", duration_text(*advice.lasts)) : "";
}

std::string added_cpus_phrase(const Advice& advice) {
    if (!advice.max_per_cpu) return {};
    return format("; that means more CPUs here, where MaxMemPerCPU is {}", slurm_size(*advice.max_per_cpu));
}

std::string ceiling_phrase(const Ceiling& ceiling) {
    constexpr Names<RequestLimit::Source, 6> owners = {{"MaxMemPerNode", "MaxMemPerCPU", "the partition's largest node",
                                                        "the QOS", "your association", "the job's own allocation"}};
    return format("the most that {} allows", ceiling.source ? owners.of(*ceiling.source) : "the site");
}

const char* beyond_ceiling(const Ceiling& ceiling) {
    if (ceiling.source == RequestLimit::Source::job) return "give the job more too";
    if (ceiling.source == RequestLimit::Source::max_mem_per_cpu)
        return "spread it over more CPUs or nodes, or make the problem smaller";
    const bool is_per_node = ceiling.source == RequestLimit::Source::max_mem_per_node ||
                             ceiling.source == RequestLimit::Source::largest_node;
    return is_per_node ? "use more nodes or another partition, or make the problem smaller"
                       : "make the problem smaller, or ask the administrators for more";
}

std::string more_memory_phrase(const Incident& incident) {
    const Advice& advice = incident.advice;
    if (advice.has_whole_node) return "use more nodes or a larger one: the job has all of this node's memory";
    if (!advice.next_size && advice.ceiling) {
        return format("{}: it already has {}", beyond_ceiling(*advice.ceiling), ceiling_phrase(*advice.ceiling));
    }
    if (!advice.next_size) return advice.step ? "raise the step's limit" : "ask for more memory";
    std::string request =
        format("try {}{}={}", advice.step ? "srun " : "", option_of(advice), slurm_size(*advice.next_size));
    if (advice.option_is_assumed) request += " or its equivalent";
    if (advice.replaces_per_cpu) request += " in place of --mem-per-cpu";
    request += advice.ceiling ? format(" ({}, which may be too little: then {})", ceiling_phrase(*advice.ceiling),
                                       beyond_ceiling(*advice.ceiling))
                              : basis_phrase(incident);
    return request + lasting_phrase(advice) + added_cpus_phrase(advice);
}

// Empty if there is none.
std::string own_buffer_phrase(const Advice& advice) {
    const OwnBuffer* buffer = own_buffer_of(advice.own_buffer);
    if (buffer == nullptr) return {};
    return format("\"{}\" picks the size of its own buffer {}: make that smaller with {}, or ", buffer->program,
                  buffer->purpose, buffer->option);
}

std::string plain_shortage_phrase(const Incident& incident) {
    const Advice& advice = incident.advice;
    const FullLimit& limit = *full_limit_of(incident.finding);
    std::string more = more_memory_phrase(incident);
    if (const std::string buffer = own_buffer_phrase(advice); !buffer.empty()) return buffer + more;
    if (was_still_growing(limit, advice.basis))
        return "it was still growing, as when a program loads data or leaks: " + more;
    if (advice.basis == Basis::allocation && limit.trend && limit.trend->shape == Trend::Shape::steady)
        return "it may be reading into a buffer whose size it picked: look for an option to make that smaller, or " +
               more;
    if (advice.cpu_share) return "give it more CPUs with srun -c, or " + more;
    return advice.has_whole_node || cause_of(incident.finding) == Cause::near_limit
               ? more
               : "it needs more than this: " + more;
}

std::string cpu_share_phrase(const Advice& advice) {
    if (!advice.cpu_share) return {};
    return format("the step has {} of the job's {} CPUs here, and so only that share of its memory; ",
                  advice.cpu_share->of_step, advice.cpu_share->of_job);
}

std::string cure_phrase(const Incident& incident) {
    const Advice& advice = incident.advice;
    std::string more = more_memory_phrase(incident);
    const std::string no_cure = format("a larger {} will not cure this", option_of(advice));
    switch (advice.hint) {
    case Hint::none: break;
    case Hint::more_memory: return plain_shortage_phrase(incident);
    case Hint::fewer_processes: return own_buffer_phrase(advice) + "run fewer at once, or " + more;
    case Hint::files_in_memory:
        return "shared memory and files in /dev/shm or a tmpfs count as memory, and can outlive the job: "
               "delete them, use a disk, or " +
               more;
    case Hint::shared_block: return "its processes share a block of memory, which counts once: " + more;
    case Hint::limit_was_lowered:
        return "--mem-update had lowered its limit to fit what it used at that time: give that option a larger margin "
               "or a later time, or leave it out";
    case Hint::kernel_memory:
        return "the kernel's memory for sockets, pipes, page tables and files counts too: use fewer of them, or " +
               more;
    case Hint::slow_writes: return "writes outran the file system: sync more often, or " + more;
    case Hint::other_steps: {
        const auto& held = full_limit_of(incident.finding)->other_steps;
        return format("the job's other steps hold {}: run fewer steps at once, or {}",
                      held ? rounded_size(*held) : "much of it", more);
    }
    case Hint::forgotten_unit:
        if (!advice.size_without_unit) return more;
        return format("a size with no unit is in MiB: did you mean {}={}? If not, {}",
                      advice.replaces_per_cpu ? "--mem-per-cpu" : option_of(advice),
                      slurm_size(*advice.size_without_unit * 1024), more);
    case Hint::nested_limit: return "raise the limit of that cgroup (a container's?): " + no_cure;
    case Hint::tell_administrators:
        return cause_of(incident.finding) == Cause::node_memory
                   ? "show this message to the administrators"
                   : "this job's request did not set that limit: show this message to the administrators";
    case Hint::resubmit: return no_cure + ": resubmit, and show this message to the administrators";
    case Hint::node_too_small:
        return no_cure + ": the job nearly filled the node, so it will fail alike on any node of this size; "
                         "use a larger one, and show this message to the administrators";
    case Hint::ask_for_what_it_uses: return "the job used more than it asked for: " + more;
    case Hint::memory_binding: return "if this job binds its memory (--mem-bind, numactl), bind it to more NUMA nodes";
    }
    return {};
}

} // namespace

std::string hint_text(const Incident& incident) {
    return cpu_share_phrase(incident.advice) + cure_phrase(incident);
}

std::string default_request_text(const Advice& advice) {
    if (!advice.request_is_default) return {};
    return format("none reached Slurm, so this is the site's default{}{}",
                  advice.is_script ? "; #SBATCH lines after a script's first command are ignored" : "",
                  advice.is_exclusive ? "; --exclusive does not grant the node's memory" : "");
}

std::string self_sizing_text(const Incident& incident) {
    const auto& largest = full_limit_of(incident.finding)->largest;
    if (const auto cpus = incident.advice.too_few_cpus; cpus && !largest.empty()) {
        return format(
            "{} processes on {} CPU{}: if a pool sizes itself by the node, use `nproc` and `oomwhy limit --per-cpu`",
            largest.front().count, *cpus, *cpus == 1 ? "" : "s");
    }
    const auto victim = victim_of(incident.finding);
    if (!victim || !victim->reserves_heap || !incident.advice.basis) return {};
    return "it reserves far more than it uses; if that is a heap (-Xmx), it may grow past the limit: size it with "
           "`oomwhy limit`";
}

} // namespace oomwhy
