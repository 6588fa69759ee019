#include "commands/size/evidence.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "commands/size/node_use.h"

#include <algorithm>

namespace oomwhy {
namespace {

using EvidenceKind = RunNeed::Kind;

constexpr double above_kill_percent = 110;

// Slurm 20.11 writes ReqMem as "400Mc" for each CPU, or "400Mn" for each node.
std::optional<MemoryOption> option_in_req_mem(std::string_view text) {
    if (!ends_with(text, "c") && !ends_with(text, "n")) return std::nullopt;
    const auto size = parse_slurm_size(text.substr(0, text.size() - 1));
    return size ? std::optional(MemoryOption{text.back() == 'c' ? "mem-per-cpu" : "mem", *size}) : std::nullopt;
}

std::optional<std::string> known_option(const Run& run, const JobContext& context) {
    if (context.asked) return context.asked->name;
    if (const auto advised = run.advised_request()) return advised->name;
    const auto stored = option_in_req_mem(run.requested_memory);
    return stored ? std::optional(stored->name) : std::nullopt;
}

// Converts between a run's nodes and the CPUs or GPUs by which Slurm multiplied its request.
class RunShape {
public:
    RunShape(const Run& run, const JobContext& context)
        : run_(run), context_(context), nodes_(run.allocated("node").value_or(1)),
          memory_(tres_memory(run.alloc_tres).value_or(Bytes())) {}

    // Of the whole run. Fewer than its CPUs with --threads-per-core=1, or where Slurm added CPUs for the memory.
    std::optional<std::uint64_t> shares_by_accounting(std::string_view option) const {
        if (option != "mem-per-cpu") return run_.allocated("gres/gpu");
        const auto cpus = run_.allocated("cpu");
        const auto stored = option_in_req_mem(run_.requested_memory);
        if (stored && stored->name == option) return fewer(cpus, times_in_memory(stored->size));
        const auto requested = tres_memory(run_.requested_tres);
        const auto requested_cpus = run_.requested("cpu");
        return requested && requested_cpus ? fewer(cpus, times_in_memory(*requested / *requested_cpus)) : cpus;
    }

    // A size is divided by this, so of two counts the lower is the safe one.
    std::optional<std::uint64_t> shares(std::string_view option) const {
        const bool was_asked = context_.asked && context_.asked->name == option;
        return fewer(shares_by_accounting(option), was_asked ? times_in_memory(context_.asked->size) : std::nullopt);
    }

    // With a request for each CPU, its nodes can differ.
    bool is_node_memory_known() const {
        return nodes_ == 1 || run_.peak_node_memory || known_option(run_, context_) == "mem";
    }

    // On its fullest node, or for one CPU or GPU.
    std::optional<Bytes> had(std::string_view option) const {
        if (memory_ == Bytes()) return std::nullopt;
        if (option == "mem" && !is_node_memory_known()) return on_fullest_node(memory_);
        if (option == "mem") return std::max(memory_ / nodes_, run_.peak_node_memory.value_or(Bytes()));
        const auto count = shares(option);
        return count ? std::optional(memory_ / *count) : std::nullopt;
    }

    // A size that was found on a node that had `node_memory`.
    std::optional<Bytes> from_node(Bytes size, std::string_view option, std::optional<Bytes> node_memory = {}) const {
        if (option == "mem") return size;
        const auto count = shares(option);
        if (!count) return std::nullopt;
        const Bytes by_mean_node = size * nodes_ / *count;
        const bool was_smaller = node_memory > Bytes() && *node_memory < memory_ / nodes_;
        return was_smaller ? by_mean_node.scaled(memory_ / nodes_, *node_memory) : by_mean_node;
    }

    // A request that is to give it more than it had.
    std::optional<Bytes> from_request(const MemoryOption& request, std::string_view option) const {
        if (request.name == option) return request.size;
        if (request.name == "mem") return from_node(request.size, option);
        auto count = shares_by_accounting(request.name);
        // A requeue with a new size overwrites what the earlier run had asked for.
        if (request.name == "mem-per-cpu" && count && (run_.state == "REQUEUED" || request.size * *count <= memory_)) {
            count = run_.allocated("cpu");
        }
        if (!count) return std::nullopt;
        const Bytes total = request.size * *count;
        return from_node(option == "mem" ? on_fullest_node(total) : total / nodes_, option);
    }

    std::optional<Bytes> max_rss(std::string_view option) const {
        if (option == "mem") return most_used_on_node(run_, context_.measurement);
        const auto count = shares(option);
        return count ? most_used_by_share(run_, *count, context_.measurement) : std::nullopt;
    }

    std::uint64_t shares_on_node(std::string_view option) const {
        return option == "mem" ? 1 : std::max<std::uint64_t>(shares(option).value_or(1) / nodes_, 1);
    }

private:
    static std::optional<std::uint64_t> fewer(std::optional<std::uint64_t> a, std::optional<std::uint64_t> b) {
        return a && b ? std::min(a, b) : std::max(a, b);
    }
    std::optional<std::uint64_t> times_in_memory(Bytes size) const {
        if (size == Bytes() || memory_ == Bytes()) return std::nullopt;
        return std::max<std::uint64_t>(memory_.count() / size.count(), 1);
    }
    Bytes on_fullest_node(Bytes total) const {
        return total * most_cpus_on_node(run_, context_.measurement) / run_.allocated("cpu").value_or(1);
    }

    const Run& run_;
    const JobContext& context_;
    std::uint64_t nodes_;
    Bytes memory_; // Of all its nodes.
};

struct Shown {
    EvidenceKind kind;
    Bytes size;
    std::string reason;
};

// Whether the record says that a larger request is not the cure, or cannot be had.
bool advises_no_more(const Record& record) {
    if (record.is_tag_alone || record.cause() == Cause::undetermined) return false;
    const Advice& advice = record.incident()->advice;
    // That ceiling is none, since Slurm adds CPUs. A record in a full comment loses its last fields.
    const bool lost_advice = advice.hint == Hint::none || advice.next_size;
    return advice.ceiling.value_or(Ceiling{}).source != RequestLimit::Source::max_mem_per_cpu &&
           !(record.cause() == Cause::job_limit && lost_advice);
}

std::optional<Shown> shown_by_kill(const Run& run, const RunShape& shape, std::string_view option) {
    const auto request = run.advised_request();
    if (const auto size = request ? shape.from_request(*request, option) : std::nullopt) {
        return Shown{
            EvidenceKind::killed, *size,
            format("was short of memory, and its report advises --{}={}", request->name, slurm_size(request->size))};
    }
    const auto had = shape.had(option);
    if (!had) return std::nullopt;
    if (!run.record || !advises_no_more(*run.record)) {
        return Shown{EvidenceKind::killed, round_up_request(*had * 2),
                     format("had a kill at {}, with no estimate: twice that is a guess", slurm_size(*had))};
    }
    return Shown{EvidenceKind::killed, *had,
                 format("had {}, and its report advises no larger request for the job: see `oomwhy JOBID` [{}]",
                        slurm_size(*had), name_of(run.record->cause().value()))};
}

std::optional<Shown> shown_by_use(const Run& run, const RunShape& shape, const JobContext& context,
                                  std::optional<Peak> peak, std::string_view option) {
    const char* each = option == "mem" ? "" : option == "mem-per-cpu" ? " a CPU" : " a GPU";
    const auto had = shape.had(option);
    const auto exact = peak ? shape.from_node(peak->size, option, run.peak_node_memory) : std::nullopt;
    const auto used = exact ? exact : shape.max_rss(option);
    const std::string figure = rounded_size(used.value_or(Bytes())) + each;
    if (run.state != "COMPLETED") {
        if (!used) return std::nullopt;
        return Shown{EvidenceKind::unfinished, *used, "did not complete, and had used " + figure};
    }
    const char* bound = option == "mem" && !shape.is_node_memory_known() ? "at most " : "";
    const std::string completed = had ? format("completed with {}{}{}", bound, slurm_size(*had), each) : "completed";
    if (exact) {
        return Shown{peak->is_sampled ? EvidenceKind::sampled_peak : EvidenceKind::peak, *exact,
                     format("{}, and peaked at {}{}", completed, figure, peak->is_sampled ? ", by samples" : "")};
    }
    if (used && context.measurement.is_peak) {
        return Shown{EvidenceKind::with_cache, *used,
                     format("{}, and used at most {}, with file cache", completed, figure)};
    }
    if (used && has_enough_samples(run, context.measurement)) {
        return Shown{EvidenceKind::slurm_sample, *used,
                     format("{}, and its largest sample, which can miss a spike, was {}", completed, figure)};
    }
    if (!had) return std::nullopt;
    return Shown{EvidenceKind::enough, *had,
                 completed + (used ? "; its MaxRSS may rest on too few samples to go lower"
                                   : "; Slurm did not measure its use")};
}

bool is_of_completed_run(const RunEvidence& evidence) {
    return evidence.need.kind != EvidenceKind::killed && evidence.need.kind != EvidenceKind::unfinished;
}

// A later run of the same work has completed with `later_had`.
void weigh_kill(RunEvidence& kill, std::optional<Bytes> later_had) {
    RunNeed& need = kill.need;
    need.must_fit = false;
    if (!need.had || later_had <= need.had) return;
    need.size = std::min({need.size, round_up_request(need.had->percent(above_kill_percent)), up_to_mib(*later_had)});
    kill.reason = "was short of memory with " + slurm_size(*need.had);
}

} // namespace

std::string option_used(const Job& job, const JobContext& context) {
    const Run* hit = job.hit_run();
    return known_option(hit != nullptr ? *hit : job.last, context).value_or("mem");
}

std::vector<RunEvidence> evidence_of(const Job& job, const JobContext& context, std::string_view option) {
    std::vector<RunEvidence> all;
    const auto add = [&](const Run& run, std::optional<Peak> peak) {
        const RunShape shape(run, context);
        auto shown =
            run.was_hit() ? shown_by_kill(run, shape, option) : shown_by_use(run, shape, context, peak, option);
        if (!shown) return false;
        const bool is_request = shown->kind == EvidenceKind::killed || shown->kind == EvidenceKind::enough;
        const auto had = shape.had(option);
        all.push_back({{shown->kind, is_request ? up_to_mib(shown->size) : shown->size,
                        had ? std::optional(up_to_mib(*had)) : std::nullopt, run.was_hit(), shape.max_rss(option)},
                       shape.shares_on_node(option),
                       run.start,
                       run.end,
                       fault_of(run) == Fault::site,
                       format("{}job {}", &run == &job.last ? "" : "an earlier run of ", printable(job.id)),
                       std::move(shown->reason)});
        return true;
    };
    for (const Run& run : job.earlier) add(run, run.peak);
    if (!add(job.last, job.last.peak ? job.last.peak : context.printed_peak)) return all;
    for (RunEvidence& one : all) {
        if (one.need.must_fit && is_of_completed_run(all.back())) weigh_kill(one, all.back().need.had);
    }
    return all;
}

void weigh_kills_against_later_jobs(std::vector<RunEvidence>& evidence) {
    // By their start, and each with the most that it or any later one had.
    std::vector<std::pair<std::time_t, std::optional<Bytes>>> completed;
    for (const RunEvidence& one : evidence) {
        if (is_of_completed_run(one) && one.start) completed.emplace_back(*one.start, one.need.had);
    }
    std::sort(completed.begin(), completed.end());
    for (std::size_t index = completed.size(); index > 1; --index) {
        completed[index - 2].second = std::max(completed[index - 2].second, completed[index - 1].second);
    }
    for (RunEvidence& one : evidence) {
        if (!one.need.must_fit || !one.end) continue;
        const auto later =
            std::lower_bound(completed.begin(), completed.end(), std::pair(*one.end, std::optional<Bytes>()));
        if (later != completed.end()) weigh_kill(one, later->second);
    }
}

std::optional<Sizing> size_from(const std::vector<RunEvidence>& evidence) {
    std::vector<RunNeed> needs;
    needs.reserve(evidence.size());
    std::uint64_t shares = evidence.empty() ? 1 : evidence[0].shares;
    const bool has_completed = std::any_of(evidence.begin(), evidence.end(), is_of_completed_run);
    for (const RunEvidence& one : evidence) {
        const RunNeed& need = one.need;
        const RunNeed cut_short = {EvidenceKind::unfinished, need.max_rss.value_or(Bytes()), need.had, false,
                                   need.max_rss};
        needs.push_back(has_completed && one.is_sites_fault ? cut_short : need);
        shares = std::min(shares, one.shares);
    }
    return size_request(needs, shares);
}

} // namespace oomwhy
