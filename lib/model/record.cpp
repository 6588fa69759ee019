#include "model/record.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

// All that a record can hold. A stall or a peak has those fields of a kill that are not about the victim.
struct Facts {
    StepIdentity where;
    Kill kill;
    Advice advice;
    Record record; // But for its subject.
    bool peak_is_sampled = true;
    std::string top = {}; // As it was written.
};

using Text = std::string_view;
using Value = std::string; // Empty leaves the key out.

Value size_value(std::optional<Bytes> size) {
    return size && !size->is_unlimited() ? slurm_size(*size) : "";
}
Value word_value(Text text) {
    return text.empty() ? "" : comment_word(text);
}
template <typename Number> Value number_value(std::optional<Number> number) {
    return number ? std::to_string(*number) : "";
}
template <typename Enum, std::size_t Size> Value name_value(const Names<Enum, Size>& names, std::optional<Enum> value) {
    return Value(names.of(value).value_or(""));
}
Value only_if(bool holds, const Value& value) {
    return holds ? value : "";
}
template <typename Part> Part& made(std::optional<Part>& part) {
    return part ? *part : part.emplace();
}
std::optional<std::uint32_t> number_in(Text text) {
    return parse_integer<std::uint32_t>(text);
}
Bytes size_in(Text text) {
    return parse_slurm_size(text).value_or(Bytes());
}

Value cpu_share_value(std::optional<CpuShare> share) {
    return share ? format("{}of{}", share->of_step, share->of_job) : "";
}
// "1of4"
std::optional<CpuShare> cpu_share_in(Text text) {
    const auto of_step = parse_integer<std::uint32_t>(take_until(text, 'o'));
    const auto of_job = consume(text, "f") ? parse_integer<std::uint32_t>(text) : std::nullopt;
    return of_step && of_job ? std::optional(CpuShare{*of_step, *of_job}) : std::nullopt;
}

// The processes that held the most. Unless the hint speaks of them, they come after all keys that matter more.
std::optional<ProcessGroup> top_of(const Facts& facts, bool comes_late = false) {
    const bool matters = facts.advice.hint == Hint::fewer_processes || facts.advice.basis == Basis::workers;
    const auto& largest = facts.kill.limit.largest;
    return matters != comes_late && !largest.empty() ? std::optional(largest.front()) : std::nullopt;
}
Value top_value(const std::optional<ProcessGroup>& top) {
    return top ? comment_word(format("{}x{}", top->count, top->name)) : "";
}
ProcessGroup& top_in(Facts& facts) {
    facts.kill.limit.largest.resize(1);
    return facts.kill.limit.largest.front();
}
Victim victim_of(const Facts& facts) {
    return facts.kill.victim.value_or(Victim{});
}
MemoryStat stat_of(const Facts& facts) {
    return facts.kill.limit.in_use.value_or(InUse{}).stat;
}
std::optional<Bytes> shared_of(const Facts& facts) {
    const bool matters = facts.advice.hint == Hint::files_in_memory || facts.advice.hint == Hint::shared_block;
    return matters ? std::optional(stat_of(facts).shared) : std::nullopt;
}

const SizeKeys& keys_of(const Facts& facts) {
    return facts.record.size_keys;
}
Value requested_option(const Facts& facts) {
    const MemoryRequest::Per per = keys_of(facts).requested.value_or(MemoryRequest()).per;
    return only_if(per != MemoryRequest::Per::node, Value(request_options.of(per)));
}

struct Key {
    Text name;
    Value (*write)(const Facts&);
    void (*read)(Text, Facts&);
    bool is_essential = false; // Without it a record could be misread, so it shrinks to the tag first.
};

#define WRITE(value) []([[maybe_unused]] const Facts& f) -> Value { return value; }
#define READ(statement) []([[maybe_unused]] Text text, [[maybe_unused]] Facts& f) { statement; }

// In the order in which they are written, and a full comment loses them from the end.
// docs/reference/formats.md explains each.
const auto& keys() { // NOLINT(readability-function-size): it is one table.
    // clang-format off
    static const std::array table = {
        Key{"node", WRITE(comment_word(f.where.node)), READ(f.where.node = text), true},
        Key{"step", WRITE(comment_word(f.where.step)), READ(f.where.step = text), true},
        Key{"run", WRITE(only_if(f.record.run != 0, std::to_string(f.record.run))), READ(f.record.run = number_in(text).value_or(0)), true},
        Key{"certain", WRITE(only_if(!f.kill.verdict.certain, "no")), READ(f.kill.verdict.certain = text != "no"), true},
        Key{"proc", WRITE(only_if(f.kill.victim.has_value(), comment_word(victim_of(f).name))),
            READ(made(f.kill.victim).name = text)},
        Key{"limit", WRITE(size_value(f.kill.limit.size)), READ(f.kill.limit.size = parse_slurm_size(text))},
        Key{"alloc", WRITE(size_value(f.advice.job.allocated)), READ(f.advice.job.allocated = parse_slurm_size(text))},
        Key{"job_limit", WRITE(only_if(f.advice.job.limit != f.kill.limit.size, size_value(f.advice.job.limit))),
            READ(f.advice.job.limit = parse_slurm_size(text))},
        Key{"audit", WRITE(only_if(f.advice.job.result != AuditResult::as_allocated, Value(audit_names.of(f.advice.job.result)))),
            READ(f.advice.job.result = audit_names.find(text).value_or(AuditResult::not_checked))},
        Key{"within_alloc", WRITE(only_if(f.kill.within_allocation.has_value(), f.kill.within_allocation == true ? "yes" : "no")),
            READ(f.kill.within_allocation = text == "yes")},
        Key{"step_alloc", WRITE(size_value(f.advice.step.value_or(Audit{}).allocated)),
            READ(made(f.advice.step).allocated = parse_slurm_size(text))},
        Key{"shmem", WRITE(size_value(shared_of(f))), READ(made(f.kill.limit.in_use).stat.shared = size_in(text))},
        Key{"other_steps", WRITE(only_if(f.advice.hint == Hint::other_steps, size_value(f.kill.limit.other_steps))),
            READ(f.kill.limit.other_steps = parse_slurm_size(text))},
        Key{"top", WRITE(top_value(top_of(f))),
            READ(f.top = text; top_in(f).count = parse_integer(take_until(text, 'x')).value_or(0); top_in(f).name = text)},
        Key{"top_mem", WRITE(top_of(f) ? size_value(top_of(f)->total) : ""), READ(top_in(f).total = size_in(text))},
        Key{"top_each", WRITE(top_of(f) ? size_value(top_of(f)->largest) : ""), READ(top_in(f).largest = size_in(text))},
        Key{"peak", WRITE(size_value(f.kill.peak)), READ(f.kill.peak = parse_slurm_size(text))},
        Key{"peak_by", WRITE(""), READ(f.peak_is_sampled = text != "kernel")},
        Key{"hint", WRITE(only_if(f.advice.hint != Hint::none, Value(hint_names.of(f.advice.hint)))),
            READ(f.advice.hint = hint_names.find(text).value_or(Hint::none))},
        Key{"whole_node", WRITE(only_if(f.advice.has_whole_node, "yes")), READ(f.advice.has_whole_node = text == "yes")},
        Key{"option", WRITE(only_if(f.advice.next_size || f.advice.option != MemoryRequest::Per::node,
                                    name_value(request_options, f.advice.option))),
            READ(f.advice.option = request_options.find(text))},
        Key{"try", WRITE(size_value(f.advice.next_size)), READ(f.advice.next_size = parse_slurm_size(text))},
        Key{"job", WRITE(only_if(f.where.job != 0, std::to_string(f.where.job))), READ(f.where.job = number_in(text).value_or(0))},
        Key{"retry", WRITE(size_value(f.record.retry)), READ(f.record.retry = parse_slurm_size(text))},
        Key{"stuck", WRITE(word_value(f.record.stuck)), READ(f.record.stuck = text)},
        Key{"requested", WRITE(keys_of(f).requested ? size_value(keys_of(f).requested->size) : ""),
            READ(if (size_in(text) > Bytes()) made(f.record.size_keys.requested).size = size_in(text))},
        Key{"requested_as", WRITE(requested_option(f)),
            READ(if (keys_of(f).requested) f.record.size_keys.requested->per = request_options.find(text).value_or(MemoryRequest::Per::node))},
        Key{"input", WRITE(keys_of(f).input ? input_text(*keys_of(f).input) : ""), READ(f.record.size_keys.input = parse_input_size(text))},
        Key{"layout", WRITE(keys_of(f).layout), READ(f.record.size_keys.layout = text)},
        Key{"site_retry", WRITE(only_if(keys_of(f).site_forbids_retry, "no")), READ(f.record.size_keys.site_forbids_retry = text == "no")},
        Key{"group", WRITE(keys_of(f).group), READ(f.record.size_keys.group = text)},
        Key{"lost_task", WRITE(number_value(f.record.lost_task)), READ(f.record.lost_task = number_in(text))},
        Key{"basis", WRITE(name_value(basis_names, f.advice.basis)), READ(f.advice.basis = basis_names.find(text))},
        Key{"untouched", WRITE(only_if(f.advice.basis == Basis::allocation, size_value(victim_of(f).still_to_touch))),
            READ(if (f.kill.victim) f.kill.victim->still_to_touch = parse_slurm_size(text))},
        Key{"ceiling", WRITE(f.advice.ceiling ? size_value(f.advice.ceiling->size) : ""),
            READ(made(f.advice.ceiling).size = size_in(text))},
        Key{"ceiling_by", WRITE(name_value(ceiling_names, f.advice.ceiling.value_or(Ceiling{}).source)),
            READ(if (f.advice.ceiling) f.advice.ceiling->source = ceiling_names.find(text))},
        Key{"shape", WRITE(name_value(shape_names, f.kill.limit.trend.value_or(Trend{}).shape)),
            READ(made(f.kill.limit.trend).shape = shape_names.find(text))},
        Key{"lasts", WRITE(f.advice.lasts ? std::to_string(f.advice.lasts->count()) : ""),
            READ(if (const auto count = number_in(text)) f.advice.lasts = std::chrono::seconds(*count))},
        Key{"leads_to", WRITE(size_value(f.advice.need_at_time_limit)), READ(f.advice.need_at_time_limit = parse_slurm_size(text))},
        Key{"max_per_cpu", WRITE(size_value(f.advice.max_per_cpu)), READ(f.advice.max_per_cpu = parse_slurm_size(text))},
        Key{"replaces", WRITE(only_if(f.advice.replaces_per_cpu, "mem-per-cpu")), READ(f.advice.replaces_per_cpu = text == "mem-per-cpu")},
        Key{"cpu_share", WRITE(cpu_share_value(f.advice.cpu_share)), READ(f.advice.cpu_share = cpu_share_in(text))},
        Key{"buffer", WRITE(word_value(f.advice.own_buffer)), READ(f.advice.own_buffer = text)},
        Key{"request", WRITE(only_if(f.advice.request_is_default, "default")),
            READ(f.advice.request_is_default = text == "default"; f.advice.is_script = f.where.step == "batch")},
        Key{"asked", WRITE(size_value(f.advice.size_without_unit)), READ(f.advice.size_without_unit = parse_slurm_size(text))},
        Key{"kernel", WRITE(only_if(f.kill.limit.in_use && !f.kill.limit.in_use->after_kill && f.kill.limit.size &&
                                    stat_of(f).kernel >= f.kill.limit.size->percent(10), size_value(stat_of(f).kernel))),
            READ(made(f.kill.limit.in_use).stat.kernel = parse_slurm_size(text))},
        Key{"cpus", WRITE(number_value(f.advice.too_few_cpus)), READ(f.advice.too_few_cpus = number_in(text))},
        Key{"pid", WRITE(number_value(victim_of(f).pid)), READ(if (f.kill.victim) f.kill.victim->pid = parse_integer<pid_t>(text))},
        Key{"task", WRITE(number_value(f.kill.task)), READ(f.kill.task = number_in(text))},
        Key{"held", WRITE(size_value(victim_of(f).held)), READ(if (f.kill.victim) f.kill.victim->held = parse_slurm_size(text))},
        Key{"at", WRITE(number_value(f.kill.time)), READ(f.kill.time = number_in(text))},
        Key{"curve", WRITE(f.kill.limit.curve ? encode_curve(*f.kill.limit.curve) : ""), READ(f.kill.limit.curve = decode_curve(text))},
        // These three are read by their entries above.
        Key{"top", WRITE(top_value(top_of(f, true))), nullptr},
        Key{"top_mem", WRITE(top_of(f, true) ? size_value(top_of(f, true)->total) : ""), nullptr},
        Key{"top_each", WRITE(top_of(f, true) ? size_value(top_of(f, true)->largest) : ""), nullptr},
    };
    // clang-format on
    return table;
}

#undef WRITE
#undef READ

// Past the end for a key that this release does not know.
std::size_t place_of(Text name) {
    const auto* found = std::find_if(keys().begin(), keys().end(), [name](const Key& key) { return key.name == name; });
    return static_cast<std::size_t>(found - keys().begin());
}

std::string reason_of(const Kill& kill) {
    const std::string limit = kill.limit.size ? slurm_size(*kill.limit.size) + " limit" : "limit";
    switch (kill.verdict.cause) {
    case Cause::job_limit: return "job reached its " + limit;
    case Cause::step_limit: return "step reached its " + limit;
    case Cause::nested_limit: return "a cgroup inside the step reached its " + limit;
    case Cause::parent_limit: return "a cgroup above the job reached its " + limit;
    case Cause::node_memory: return "the node ran out of memory";
    case Cause::numa_memory: return "bound NUMA nodes ran out of memory";
    case Cause::undetermined: return "a process was killed for lack of memory";
    case Cause::near_limit: return "failed after a warning near its " + limit;
    case Cause::stalled: break;
    }
    return "stalled at its " + limit;
}

// A record leaves out what is as expected, and a shortened one may have lost more.
void complete_audits(Facts& facts, bool has_audit) {
    const Cause cause = facts.kill.verdict.cause;
    Audit& job = facts.advice.job;
    const bool is_own_limit = cause == Cause::job_limit || !is_cause_of_kill(cause);
    if (!job.limit && is_own_limit) job.limit = facts.kill.limit.size;
    const bool agree = job.allocated && (job.limit == job.allocated || job.allocated == Bytes());
    if (agree && !has_audit) job.result = AuditResult::as_allocated;
    if (job.result == AuditResult::not_enforced && job.allocated == Bytes()) job.allocated.reset();
    if (!job.allocated && job.result != AuditResult::not_enforced) job.result = AuditResult::not_checked;
    if (facts.advice.step || cause == Cause::step_limit) {
        Audit& step = made(facts.advice.step);
        step.limit = facts.kill.limit.size;
        if (step.allocated && step.allocated == step.limit) step.result = AuditResult::as_allocated;
    }
}

// They go together, or the size could be misread.
std::string size_keys_text(const Record& record) {
    const Facts facts = {{}, {}, {}, record};
    std::string text;
    for (std::size_t place = place_of("requested"); place <= place_of("group"); ++place) {
        const Value value = keys()[place].write(facts);
        if (!value.empty()) text += format(" {}={}", keys()[place].name, value);
    }
    return text;
}

// It loses no key up to its job's id, without which it could not be replaced.
std::string encode_peak(const Record& record, std::size_t most) {
    const NodePeak& peak = *record.peak();
    const std::uint32_t run = record.run;
    const Bytes size = up_to_mib(peak.peak.size);
    std::string text =
        format("[oomwhy ok] peaked at {}; node={} step={}{} peak={} peak_by={}{} job={}",
               size < Bytes::gib(1) ? slurm_size(size) : format("{:.1f}G", size.in(Bytes::gib(1))),
               comment_word(peak.where.node), comment_word(peak.where.step), only_if(run != 0, format(" run={}", run)),
               slurm_size(size), peak.peak.is_sampled ? "samples" : "kernel",
               only_if(peak.allocated > Bytes(), " alloc=" + size_value(peak.allocated)), peak.where.job);
    for (const std::string& key :
         {size_keys_text(record),
          only_if(peak.curve.has_value(), " curve=" + encode_curve(peak.curve.value_or(Curve()))),
          only_if(!peak.top.empty(), " top=" + comment_word(peak.top))}) {
        if (text.size() + key.size() <= most) text += key;
    }
    return text;
}

std::string encode_incident(const Record& record, std::size_t most) {
    const Incident& incident = *record.incident();
    Facts facts = {incident.where, incident.kill() != nullptr ? *incident.kill() : Kill{}, incident.advice, record};
    facts.kill.verdict.cause = record.cause().value();
    facts.kill.limit = *full_limit_of(incident.finding);
    std::string tag = format("[oomwhy {}]", name_of(facts.kill.verdict.cause));
    if (record.is_tag_alone) return tag;
    std::string text = format("{} {}{};", tag, facts.kill.verdict.certain ? "" : "probably ", reason_of(facts.kill));
    for (const Key& key : keys()) {
        const Value value = key.write(facts);
        if (value.empty()) continue;
        if (text.size() + key.name.size() + value.size() + 2 > most) return key.is_essential ? tag : text;
        text.append(" ").append(key.name).append("=").append(value);
    }
    return text;
}

Finding finding_of(Facts& facts) {
    const Cause cause = facts.kill.verdict.cause;
    if (is_cause_of_kill(cause)) return std::move(facts.kill);
    if (cause == Cause::near_limit) return FailureAfterWarning{facts.kill.limit, facts.advice.step.has_value()};
    return Stall{facts.kill.limit, facts.advice.step.has_value()};
}

} // namespace

bool is_record_key(Text key) {
    return place_of(key) < keys().size();
}

std::string encode_record(const Record& record, std::size_t most) {
    std::string text = record.peak() != nullptr ? encode_peak(record, most) : encode_incident(record, most);
    return text.size() <= most ? text : "";
}

Record decode_record(const RecordText& text) {
    Facts facts;
    facts.record.is_tag_alone = text.keys.empty();
    facts.kill.verdict = {text.cause.value_or(Cause::undetermined), !text.keys.empty()};
    facts.kill.processes = 1;
    bool has_audit = false;
    for (const auto& [name, value] : text.keys) {
        if (const std::size_t place = place_of(name); place < keys().size()) keys()[place].read(value, facts);
        has_audit = has_audit || name == "audit";
    }
    if (!text.cause) {
        const Peak peak = {facts.kill.peak.value_or(Bytes()), facts.peak_is_sampled};
        facts.record.subject =
            NodePeak{std::move(facts.where), peak, facts.advice.job.allocated, facts.kill.limit.curve, facts.top};
        return std::move(facts.record);
    }
    auto& largest = facts.kill.limit.largest;
    if (!largest.empty() && (largest[0].count == 0 || largest[0].largest == Bytes())) largest.clear();
    if (!facts.advice.option) facts.advice.next_size.reset();
    complete_audits(facts, has_audit);
    if (auto& use = facts.kill.limit.in_use; use && facts.advice.hint == Hint::shared_block)
        use->stat.mapped = use->stat.shared;
    facts.record.subject = Incident{std::move(facts.where), finding_of(facts), std::move(facts.advice)};
    return std::move(facts.record);
}

} // namespace oomwhy
