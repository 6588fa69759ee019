// `oomwhy limit`
#include "base/format.h"
#include "base/json.h"
#include "base/names.h"
#include "commands/command.h"

#include <oomwhy/oomwhy.h>

namespace oomwhy {
namespace {

constexpr const char* limit_help =
    R"(Usage: oomwhy limit [--available] [--percent N] [--per-cpu | --per-task] [--unit K|M|G] [--json]

Prints the tightest memory limit over this process, on this node, as one whole number, rounded down.

  --available   print what can still be allocated instead; file cache counts as available
  --percent N   print N% of it, from 0 to 100
  --per-cpu     divide it among the step's CPUs on this node
  --per-task    divide it among the step's tasks, or mpirun's ranks, on this node
  --unit U      in KiB, MiB or GiB instead of bytes
  --json        print the number as "value", with the limit, usage and peak in bytes

Examples:
  oomwhy limit --unit M
  buffer=$(oomwhy limit --percent 50 --unit M) && sort -S "${buffer}M" input
  each=$(oomwhy limit --per-cpu --percent 70 --unit M) && samtools sort -@ "$SLURM_CPUS_ON_NODE" -m "${each}M" in.bam

Exit status: 0 success, 2 bad usage, 5 not in a job, 6 no memory limit, 7 the cgroup cannot be read, or Slurm's
variables do not give the CPUs or tasks. Nothing is printed on stdout unless it is 0.)";

// "2(x3),1" has 2 for nodes 0 to 2, and 1 for node 3.
std::optional<std::uint64_t> count_for_node(std::string_view counts, std::optional<std::uint64_t> node) {
    while (node && !counts.empty()) {
        std::string_view item = take_until(counts, ',');
        const auto count = parse_integer(take_until(item, '('));
        const auto nodes = consume(item, "x") ? parse_integer(take_until(item, ')')) : 1;
        if (!nodes) break;
        if (*node < *nodes) return count;
        *node -= *nodes;
    }
    return std::nullopt;
}

// mpirun starts its ranks below one of Slurm's tasks, so only its own variables count them.
std::optional<std::uint64_t> tasks_on_node() {
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
        if (const auto ranks = parse_integer(variable(name))) return ranks;
    }
    return count_for_node(variable("SLURM_TASKS_PER_NODE"), parse_integer(variable("SLURM_NODEID")));
}

std::uint64_t share_count(const Arguments& arguments) {
    const bool per_cpu = arguments.has("per-cpu");
    if (!per_cpu && !arguments.has("per-task")) return 1;
    const auto count = per_cpu ? parse_integer(variable("SLURM_CPUS_ON_NODE")) : tasks_on_node();
    if (count > 0U) return *count;
    throw CommandError(Exit::unavailable,
                       format("{} no count for this node; a cleaned environment loses Slurm's variables",
                              per_cpu ? "SLURM_CPUS_ON_NODE gives" : "SLURM_TASKS_PER_NODE and SLURM_NODEID give"));
}

Exit print_limit(const Arguments& arguments) {
    constexpr Names<std::uint32_t, 6> owners = {{"", "job", "step", "nested", "parent", "unknown"}};
    const Bytes unit = arguments.unit().value_or(Bytes(1));
    const std::string typed_percent = arguments.value("percent").value_or("100");
    const auto percent = parse_decimal(typed_percent);
    if (!percent || *percent > 100) {
        throw CommandError(Exit::usage,
                           format("--percent is a number from 0 to 100, not {}", in_quotes(typed_percent)));
    }
    arguments.refuse_together("per-cpu", "per-task");
    oomwhy_memory_info memory{};
    require_library_success(oomwhy_memory(&memory, sizeof memory));
    const Bytes whole(arguments.has("available") ? memory.available : memory.limit);
    const std::uint64_t shares = share_count(arguments);
    const std::uint64_t value = whole.percent(*percent).count() / shares / unit.count();
    JsonObject json;
    json.add("value", value).add("limit_bytes", memory.limit).add("owner", owners.of(memory.owner));
    json.add("used_bytes", memory.used).add("available_bytes", memory.available).add("peak_bytes", Bytes(memory.peak));
    print_line(arguments.has("json") ? json.add("divided_by", shares).text() : std::to_string(value));
    return Exit::ok;
}

} // namespace

Command limit_command() {
    return {{"available", "per-cpu", "per-task"}, {"percent", "unit"}, 0, 0, limit_help, print_limit};
}

} // namespace oomwhy
