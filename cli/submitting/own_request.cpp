#include "submitting/own_request.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "submitting/group.h"

#include <algorithm>

namespace oomwhy {
namespace {

Failure left_alone(std::string reason) {
    return {"the request", std::move(reason)};
}

// "2" of "2", "2-4" and "a100:2"
std::optional<std::uint64_t> count_of_option(const SbatchCall& call, std::string_view name) {
    const std::string value = call.value(name).value_or("");
    const std::string number = value.substr(value.rfind(':') + 1);
    return parse_integer<std::uint32_t>(trim(number.substr(0, number.find_first_of("-,"))));
}

// "gpu:a100:2,nic:1"
std::uint64_t gpus_in_gres(std::string_view list) {
    std::uint64_t gpus = 0;
    while (!list.empty()) {
        const std::string_view item = take_until(list, ',');
        if (item == "gpu" || starts_with(item, "gpu:"))
            gpus += parse_integer<std::uint32_t>(item.substr(item.rfind(':') + 1)).value_or(1);
    }
    return gpus;
}

bool is_heterogeneous(const SbatchCall& call) {
    const auto parts_it = [](const Directive& one) { return parse_option_words(one.words).end < one.words.size(); };
    const std::vector<Directive> lines = call.script ? directives_of(*call.script) : std::vector<Directive>();
    return std::any_of(lines.begin(), lines.end(), parts_it) ||
           (call.script_at < call.words.size() && call.words[call.script_at] == ":");
}

SbatchOptions memory_options_of(const SbatchCall& call) {
    const auto keep_memory = [](const SbatchOptions& options) {
        SbatchOptions kept;
        std::copy_if(options.begin(), options.end(), std::back_inserter(kept), memory_request_of);
        return kept;
    };
    if (SbatchOptions typed = keep_memory(call.typed.options); !typed.empty()) return typed;
    SbatchOptions options = keep_memory(call.directives);
    for (std::size_t per = 0; per < request_options.all.size(); ++per) {
        const auto found = call.variables.find(std::string(request_variables.all[per]));
        if (found != call.variables.end()) options.push_back({format("--{}", request_options.all[per]), found->second});
    }
    return options;
}

// A step's own figure no longer fits once the job has less.
bool gives_steps_memory(std::string_view script) {
    for (bool in_srun = false; !script.empty();) {
        const std::string_view line = trim(take_until(script, '\n'));
        in_srun = in_srun || (contains(line, "srun") && !starts_with(line, "#"));
        if (in_srun && contains(line, "--mem")) return true;
        in_srun = in_srun && ends_with(line, "\\");
    }
    return false;
}

Reading<MemoryRequest> default_request(const std::vector<PartitionFacts>& partitions, const Layout& layout) {
    const auto& first = partitions.front().default_request;
    const bool is_one = std::all_of(partitions.begin(), partitions.end(), [&](const PartitionFacts& one) {
        return first && one.default_request && one.default_request->per == first->per &&
               one.default_request->size == first->size;
    });
    if (is_one && layout.gpus == 0) return *first;
    return left_alone("it asks for no memory, and has no plain default: give it a --mem to start from");
}

} // namespace

std::string Layout::text() const {
    return format("{}c{}n{}{}", cpus, nodes, gpus > 0 ? format("{}g", gpus) : "",
                  other_options.empty() ? "" : '-' + other_options);
}

std::uint64_t Layout::shares(MemoryRequest::Per per) const {
    if (per == MemoryRequest::Per::node) return 1;
    return std::max<std::uint64_t>(divide_up(per == MemoryRequest::Per::cpu ? cpus : gpus, nodes), 1);
}

Layout layout_of(const SbatchCall& call) {
    const auto count = [&call](std::string_view name) { return count_of_option(call, name); };
    Layout layout;
    const auto on_node = count("--ntasks-per-node");
    layout.nodes = count("--nodes").value_or(on_node ? divide_up(count("--ntasks").value_or(1), *on_node) : 1);
    const std::uint64_t tasks = count("--ntasks").value_or(on_node.value_or(1) * layout.nodes);
    const std::uint64_t gpus_on_node =
        count("--gpus-per-node").value_or(gpus_in_gres(call.value("--gres").value_or("")));
    layout.gpus = count("--gpus").value_or(count("--gpus-per-task").value_or(0) * tasks + gpus_on_node * layout.nodes);
    layout.cpus =
        count("--cpus-per-gpu") ? *count("--cpus-per-gpu") * layout.gpus : tasks * count("--cpus-per-task").value_or(1);
    std::string others;
    for (const char* name :
         {"--cores-per-socket", "--extra-node-info", "--gpus-per-socket", "--hint", "--mincpus", "--ntasks-per-core",
          "--ntasks-per-gpu", "--ntasks-per-socket", "--sockets-per-node", "--threads-per-core", "--tres-per-task"}) {
        if (const auto value = call.value(name)) others += format("{}={} ", name, *value);
    }
    if (!others.empty()) layout.other_options = digest_text(others).substr(0, 4);
    return layout;
}

Indices tasks_of(const SbatchCall& call) {
    return JobId{0, {}, {}, call.value("--array").value_or("")}.indices();
}

std::optional<std::string> reason_to_stay_out(const SbatchCall& call) {
    if (is_heterogeneous(call)) return "it is a heterogeneous job";
    if (call.has("--uid")) return "it is for another user";
    if (call.has("--export-file")) return "--export-file keeps oomwhy's variables from the job";
    return std::nullopt;
}

Reading<std::optional<MemoryRequest>> written_request(const SbatchCall& call) {
    if (call.has("--exclusive")) return left_alone("it has --exclusive, so nobody else could use the memory");
    if (call.has("--mem-update")) return left_alone("it has --mem-update");
    if (!call.script && call.reads_stdin()) return left_alone("its script is on stdin, and oomwhy has not seen it");
    if (!call.script) return left_alone("its script cannot be read: " + call.script.failure().reason);
    if (!call.has("--ignore-pbs") && (contains(*call.script, "\n#PBS") || contains(*call.script, "\n#BSUB")))
        return left_alone("its script has options of another scheduler");
    const SbatchOptions options = memory_options_of(call);
    if (options.empty()) return std::optional<MemoryRequest>();
    if (std::any_of(options.begin(), options.end(), [&](const auto& one) { return one.name != options[0].name; }))
        return left_alone("it has two kinds of request for memory");
    const MemoryRequest request = memory_request_of(options.back()).value();
    if (request.size > Bytes()) return std::optional(MemoryRequest{request.per, up_to_mib(request.size)});
    const std::string typed = options.back().value.value_or("");
    return left_alone(starts_with(typed, "0") ? "it asks for all of a node's memory"
                                              : in_quotes(typed) + " is no size");
}

Reading<MemoryRequest> own_request(const SbatchCall& call, const SiteFacts& site) {
    const auto written = written_request(call);
    if (!written) return written.failure();
    if (!site.allocates_memory) return left_alone("this site does not allocate memory");
    if (*written && site.counts_in_gib && parse_integer(memory_options_of(call).back().value.value_or("")))
        return left_alone("its size has no unit, which this site takes for G");
    const std::vector<PartitionFacts> partitions = partitions_of(call, site);
    if (partitions.empty()) return left_alone("its partition is not known");
    const Layout layout = layout_of(call);
    auto request = *written ? Reading<MemoryRequest>(**written) : default_request(partitions, layout);
    for (const PartitionFacts& partition : partitions) {
        if (partition.is_exclusive) return left_alone("its partition gives each job whole nodes");
        const auto& most = partition.most;
        if (request && most && most->per == MemoryRequest::Per::cpu &&
            request->size * layout.shares(request->per) > most->size * layout.shares(most->per))
            return left_alone("it is above MaxMemPerCPU, so its CPUs would change with it");
    }
    return request;
}

std::optional<std::string> reason_not_to_lower(const SbatchCall& call, const Settings& choices, const SiteFacts& site) {
    if (call.script && gives_steps_memory(*call.script)) return "its script gives srun a size of its own";
    if (contains(call.value("--export").value_or(""), "OOMWHY_RETRY")) return "--export may take its retry away";
    if (choices.workflow_retries) return std::nullopt;
    if (choices.retries == 0) return "it is to have no retry";
    const char* cure = " (if your workflow tool retries it, set OOMWHY_RETRY=workflow)";
    if (call.has("--no-requeue")) return format("--no-requeue rules out a retry{}", cure);
    if (!site.requeues && !call.has("--requeue")) return "this site retries no job that lacks --requeue";
    if (site.allows_retry == false) return format("this site allows no retry{}", cure);
    return std::nullopt;
}

std::vector<PartitionFacts> partitions_of(const SbatchCall& call, const SiteFacts& site) {
    const std::string names = call.value("--partition").value_or("");
    std::vector<PartitionFacts> partitions;
    for (const PartitionFacts& one : site.partitions) {
        if (names.empty() ? one.is_default : has_item(names, one.name)) partitions.push_back(one);
    }
    const auto wanted = static_cast<std::size_t>(std::count(names.begin(), names.end(), ',') + 1);
    return partitions.size() == wanted ? partitions : std::vector<PartitionFacts>();
}

} // namespace oomwhy
