#include "jobs/run_shape.h"

#include "base/text.h"

#include <algorithm>
#include <tuple>

namespace oomwhy {
namespace {

constexpr std::uint64_t least_samples = 20;

std::uint64_t divided_up(std::uint64_t count, std::uint64_t parts) {
    return (count + parts - 1) / parts;
}

// Each of its other nodes has at least one.
std::uint64_t most_on_one_node(std::uint64_t count, std::uint64_t nodes) {
    return count > nodes ? count - nodes + 1 : 1;
}

// Zero is what a step that was never sampled has. The extern step is empty unless someone logged in to the node.
std::optional<Bytes> max_rss_times(const StepRow& step, std::uint64_t tasks) {
    if (step.max_rss > Bytes()) return *step.max_rss * std::max<std::uint64_t>(tasks, 1);
    return step.name == "extern" ? std::optional(Bytes()) : std::nullopt;
}

// A size is divided by a count, so of two the lower is the safe one.
std::optional<std::uint64_t> fewer(std::optional<std::uint64_t> a, std::optional<std::uint64_t> b) {
    return a && b ? std::min(a, b) : std::max(a, b);
}

std::uint64_t mean_tasks_on_node(const StepRow& step) {
    return divided_up(step.tasks, std::max<std::uint64_t>(step.node_count, 1));
}

} // namespace

std::optional<Bytes> most_at_once(const Run& run, const std::function<std::optional<Bytes>(const StepRow&)>& held_by) {
    // Times are whole seconds, so steps that touch count as running at once.
    std::vector<std::tuple<std::time_t, bool, Bytes>> changes; // When, whether it is an end, and by how much.
    for (const StepRow& step : run.steps) {
        const auto held = held_by(step);
        if (!held) return std::nullopt;
        changes.emplace_back(step.start.value_or(0), false, *held);
        if (step.end) changes.emplace_back(*step.end, true, *held);
    }
    std::sort(changes.begin(), changes.end());
    Bytes now;
    Bytes most;
    for (const auto& [time, is_end, held] : changes) {
        now = is_end ? now - held : now + held;
        most = std::max(most, now);
    }
    return most > Bytes() ? std::optional(most) : std::nullopt;
}

std::optional<MemoryRequest> request_in_req_mem(std::string_view text) {
    using Per = MemoryRequest::Per;
    if (!ends_with(text, "c") && !ends_with(text, "n")) return std::nullopt;
    const auto size = parse_slurm_size(text.substr(0, text.size() - 1));
    return size ? std::optional(MemoryRequest{text.back() == 'c' ? Per::cpu : Per::node, *size}) : std::nullopt;
}

RunShape::RunShape(const Job& job, const Run& run)
    : job_(job), run_(run), nodes_(run.node_count()), cpus_(tres_count(run.alloc_tres, "cpu")),
      memory_(tres_memory(run.alloc_tres).value_or(Bytes())) {}

std::optional<std::uint64_t> RunShape::times_in_memory(Bytes size) const {
    if (size == Bytes() || memory_ == Bytes()) return std::nullopt;
    return std::max<std::uint64_t>(memory_.count() / size.count(), 1);
}

// Fewer than its CPUs with --threads-per-core=1, or where Slurm added CPUs for the memory.
std::optional<std::uint64_t> RunShape::shares_by_accounting(Per per) const {
    if (per != Per::cpu) return tres_count(run_.alloc_tres, "gres/gpu");
    // A retry overwrites what the run had asked for, but not the record's "4c1n".
    const std::string_view layout = job_.size_keys.layout;
    const auto asked_cpus = parse_integer(layout.substr(0, layout.find('c')));
    if (job_.size_keys.requested && asked_cpus > 0U && asked_cpus == cpus_) return cpus_;
    if (const auto stored = request_in_req_mem(run_.requested_memory); stored && stored->per == per)
        return fewer(cpus_, times_in_memory(stored->size));
    const auto requested = tres_memory(run_.requested_tres);
    const auto requested_cpus = tres_count(run_.requested_tres, "cpu");
    return requested && requested_cpus ? fewer(cpus_, times_in_memory(*requested / *requested_cpus)) : cpus_;
}

std::optional<std::uint64_t> RunShape::shares(Per per) const {
    const bool was_asked = job_.asked && job_.asked->per == per;
    return fewer(shares_by_accounting(per), was_asked ? times_in_memory(job_.asked->size) : std::nullopt);
}

std::uint64_t RunShape::shares_on_node(Per per) const {
    return per == Per::node ? 1 : std::max<std::uint64_t>(shares(per).value_or(1) / nodes_, 1);
}

std::optional<Bytes> RunShape::owners_request() const {
    const auto& own = job_.size_keys.requested;
    const auto given = own ? had(own->per) : std::nullopt;
    // sacct rounds AllocTRES to three digits.
    if (!given || (*given <= own->size.percent(101) && own->size <= given->percent(101))) return std::nullopt;
    return own->size * shares_on_node(own->per);
}

std::uint64_t RunShape::most_cpus_on_node() const {
    const std::uint64_t cpus = cpus_.value_or(1);
    return std::max(divided_up(cpus, nodes_),
                    std::min(most_on_one_node(cpus, nodes_), job_.measurement.most_cpus.value_or(cpus)));
}

std::optional<Bytes> RunShape::had(Per per) const {
    if (memory_ == Bytes()) return std::nullopt;
    if (per == Per::node) {
        // With a request for each CPU, its nodes can differ.
        const bool is_known = run_.peak_node_memory || (job_.asked && job_.asked->per == Per::node);
        return is_known ? std::max(memory_ / nodes_, run_.peak_node_memory.value_or(Bytes()))
                        : on_fullest_node(memory_);
    }
    const auto count = shares(per);
    return count ? std::optional(memory_ / *count) : std::nullopt;
}

std::optional<Bytes> RunShape::from_node(Bytes size, Per per, std::optional<Bytes> node_memory) const {
    if (per == Per::node) return size;
    const auto count = shares(per);
    if (!count) return std::nullopt;
    const Bytes by_mean_node = size * nodes_ / *count;
    const bool was_smaller = node_memory > Bytes() && *node_memory < memory_ / nodes_;
    return was_smaller ? by_mean_node.scaled(memory_ / nodes_, *node_memory) : by_mean_node;
}

std::optional<Bytes> RunShape::from_request(const MemoryRequest& request, Per per) const {
    if (request.per == per) return request.size;
    if (request.per == Per::node) return from_node(request.size, per);
    auto count = shares_by_accounting(request.per);
    // A requeue with a new size overwrites what the earlier run had asked for.
    if (request.per == Per::cpu && count && (run_.state == RunState::requeued || request.size * *count <= memory_))
        count = cpus_;
    if (!count) return std::nullopt;
    const Bytes total = request.size * *count;
    return from_node(per == Per::node ? on_fullest_node(total) : total / nodes_, per);
}

std::optional<Bytes> RunShape::max_rss(Per per) const {
    const auto spans_nodes = [](const StepRow& step) { return step.node_count > 1 && step.name != "extern"; };
    if (job_.measurement.is_of_first_node_only && std::any_of(run_.steps.begin(), run_.steps.end(), spans_nodes))
        return std::nullopt;
    if (per == Per::node) {
        return most_at_once(run_, [this](const StepRow& step) {
            const std::uint64_t most = most_on_one_node(step.tasks, std::max<std::uint64_t>(step.node_count, 1));
            const bool is_overcommitted = step.tasks > cpus_;
            return max_rss_times(step, is_overcommitted
                                           ? most
                                           : std::max(std::min(most, most_cpus_on_node()), mean_tasks_on_node(step)));
        });
    }
    const auto count = shares(per);
    const auto on_mean_node =
        most_at_once(run_, [](const StepRow& step) { return max_rss_times(step, mean_tasks_on_node(step)); });
    if (!count || !on_mean_node) return std::nullopt;
    const Bytes by_mean_node = *on_mean_node * nodes_ / *count;
    if (nodes_ == 1) return by_mean_node;
    // The batch script may be on a node that has the CPUs of a single task.
    std::uint64_t tasks = 1;
    for (const StepRow& step : run_.steps) tasks = std::max(tasks, step.tasks);
    const auto on_least_node = most_at_once(run_, [](const StepRow& step) { return max_rss_times(step, 1); });
    return std::max(by_mean_node, on_least_node.value_or(Bytes()) * std::min(tasks, *count) / *count);
}

bool RunShape::has_enough_samples() const {
    const auto least_time = static_cast<std::time_t>(least_samples * job_.measurement.sample_seconds);
    return least_time > 0 && std::all_of(run_.steps.begin(), run_.steps.end(), [=](const StepRow& step) {
               return step.start && step.end && *step.end - *step.start >= least_time;
           });
}

} // namespace oomwhy
