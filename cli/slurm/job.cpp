#include "slurm/job.h"

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

const char* signal_meaning(int number) {
    switch (number) {
    case SIGHUP: return "SIGHUP: its terminal or its parent went away";
    case SIGINT: return "SIGINT: an interrupt, as from Ctrl-C";
    case SIGILL: return "SIGILL: an instruction that this processor lacks";
    case SIGABRT: return "SIGABRT: the program gave up, as after a failed assertion or an uncaught exception";
    case SIGBUS: return "SIGBUS: a mapped file could not be read or grown, as on a full tmpfs or disk";
    case SIGFPE: return "SIGFPE: an arithmetic error";
    case SIGKILL: return "SIGKILL: sent by the kernel for lack of memory, but also by Slurm and by kill -9";
    case SIGSEGV: return "SIGSEGV: a bad address, as from a bug or a stack beyond ulimit -s";
    case SIGPIPE: return "SIGPIPE: the reader of its output had ended";
    case SIGTERM: return "SIGTERM: a request to end, as from scancel or at the time limit";
    case SIGXCPU: return "SIGXCPU: it passed ulimit -t";
    case SIGXFSZ: return "SIGXFSZ: a file passed ulimit -f";
    default: return nullptr;
    }
}

std::string code_phrase(int code) {
    const char* meaning = code == 126   ? "a command that cannot be run"
                          : code == 127 ? "a command that was not found"
                                        : signal_meaning(code - shell_signal_base);
    return meaning != nullptr ? format("{} (a shell's code for {})", code, meaning) : format("{}", code);
}

} // namespace

bool Run::had_kill() const {
    return !oom_steps.empty() || state == "OUT_OF_MEMORY" || (record && record->incident()->kill() != nullptr);
}

bool Run::has_ended() const {
    return !has_item("PENDING,RUNNING,SUSPENDED,CONFIGURING,COMPLETING,STOPPED,SIGNALING,STAGE_OUT,REQUEUE_HOLD,"
                     "SPECIAL_EXIT",
                     state);
}

std::optional<std::uint64_t> Run::allocated(std::string_view resource) const {
    return tres_count(alloc_tres, resource);
}

std::optional<std::uint64_t> Run::requested(std::string_view resource) const {
    return tres_count(requested_tres, resource);
}

std::optional<Bytes> Run::memory_per_node() const {
    const auto memory = tres_memory(alloc_tres);
    const auto node_count = allocated("node");
    return memory > Bytes() && node_count ? std::optional(Bytes(memory->count() / *node_count)) : std::nullopt;
}

std::optional<MemoryOption> Run::advised_request() const {
    const auto request = record ? record->incident()->job_request() : std::nullopt;
    if (!request) return std::nullopt;
    return MemoryOption{std::string(request_options.of(request->per)), request->size};
}

const Run* Job::hit_run() const {
    if (last.was_hit()) return &last;
    const auto found = std::find_if(earlier.rbegin(), earlier.rend(), [](const Run& run) { return run.was_hit(); });
    return found == earlier.rend() ? nullptr : &*found;
}

std::optional<std::uint32_t> Job::array_index() const {
    return contains(id, "_") ? parse_integer<std::uint32_t>(id.substr(id.find('_') + 1)) : std::nullopt;
}

// "5_[1,4-20:2%3]"
std::uint64_t Job::task_count() const {
    std::string_view ranges = id;
    take_until(ranges, '[');
    ranges = ranges.substr(0, ranges.find_first_of("%]"));
    std::uint64_t count = 0;
    while (!ranges.empty()) {
        std::string_view range = take_until(ranges, ',');
        const auto first = parse_integer(take_until(range, '-'));
        const auto final = parse_integer(take_until(range, ':'));
        const std::uint64_t every = std::max<std::uint64_t>(1, parse_integer(range).value_or(1));
        count += first && final > first ? (*final - *first) / every + 1 : 1;
    }
    return std::max<std::uint64_t>(1, count);
}

// Snakemake names all the jobs of a workflow by one UUID, which tells nobody anything.
std::string Job::work_name() const {
    if (rule.empty() || rule == name) return name;
    const bool has_uuid = name.size() >= 36 && std::count(name.begin(), name.end(), '-') >= 4;
    return has_uuid ? "rule " + rule : format("{} (rule {})", name, rule);
}

StepIdentity Job::identity(const Run& run) const {
    StepIdentity where;
    where.job = raw_id;
    where.array_task = array_index();
    if (where.array_task) where.array_job = parse_integer<std::uint32_t>(id.substr(0, id.find('_')));
    if (run.record) {
        where.node = run.record->where().node;
        where.step = run.record->where().step;
    }
    return where;
}

void return_record_to_its_run(Job& job) {
    std::optional<Record>& record = job.last.record;
    if (!record || job.earlier.empty()) return;
    // A record that shrank to its tag does not say which run it is of.
    if (record->is_tag_alone && (!job.earlier.back().record || !job.last.oom_steps.empty())) return;
    const bool is_repeated = std::any_of(job.earlier.begin(), job.earlier.end(),
                                         [&](const Run& run) { return run.record && run.record->run == record->run; });
    if (!is_repeated && record->run >= job.earlier.size()) return;
    if (!is_repeated && !job.earlier[record->run].record) {
        job.earlier[record->run].record = record;
        job.earlier[record->run].keys = job.last.keys;
    }
    record.reset();
}

std::string_view snakemake_rule(std::string_view comment) {
    if (!consume(comment, "rule_")) return {};
    const std::string_view word = take_until(comment, ' ');
    return word.substr(0, word.find("_wildcards_"));
}

// "137:0" is a script's exit code, and "0:11" the signal that ended the script itself.
std::string exit_phrase(const Run& run) {
    std::string_view exit_code = run.exit_code;
    constexpr int slurm_out_of_memory = 125; // In the place of a signal.
    const auto code = parse_integer<int>(take_until(exit_code, ':'));
    const auto signal = parse_integer<int>(exit_code);
    if (!code || !signal || *signal == slurm_out_of_memory || (*code == 0 && *signal == 0)) return {};
    if (*signal >= NSIG || *signal == 53) return format("exit code {}:{}", *code, *signal); // 53: a failed launch.
    if (*signal != 0) {
        const char* meaning = signal_meaning(*signal);
        return meaning != nullptr ? format("signal {} ({})", *signal, meaning) : format("signal {}", *signal);
    }
    // The lowest codes are so common that the other reading would only confuse.
    const bool may_be_cut =
        !run.has_exact_exit_code && *code >= SIGILL && (signal_meaning(*code) != nullptr || *code == 127);
    return may_be_cut ? format("exit code {} or {}; sacct can show both alike", code_phrase(*code),
                               code_phrase(*code + shell_signal_base))
                      : "exit code " + code_phrase(*code);
}

Fault fault_of(const Run& run) {
    if (!run.record) return Fault::unknown;
    const Record& record = *run.record;
    switch (record.cause().value()) {
    case Cause::job_limit:
    case Cause::step_limit:
    case Cause::stalled:
        return record.incident()->advice.hint == Hint::tell_administrators ? Fault::site : Fault::request;
    case Cause::near_limit:
    case Cause::nested_limit: return Fault::request;
    case Cause::parent_limit: return Fault::site;
    case Cause::node_memory:
        if (!record.incident()->kill()->within_allocation) return Fault::unknown;
        return record.incident()->kill()->within_allocation == true ? Fault::site : Fault::request;
    default: return Fault::unknown;
    }
}

} // namespace oomwhy
