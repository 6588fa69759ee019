#include "summaries/phrases.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "jobs/verdict.h"
#include "logs/render.h"
#include "text/phrases.h"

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

// "170M a CPU"
std::string size_in_option(const std::string& size, const NextSize& next) {
    constexpr Names<MemoryRequest::Per, 3> each = {{"", " a CPU", " a GPU"}};
    return size + std::string(each.of(next.request.per));
}

std::string reason_after_kill(const NextSize& next) {
    using Source = RunEvidence::Source;
    const RunEvidence& run = next.deciding;
    const std::string id = run.id.text();
    const std::string had = run.need.had ? size_in_option(slurm_size(*run.need.had), next) : "what it had";
    switch (run.source) {
    case Source::report: return format("{} was too little for job {}, and its report advises this", had, id);
    case Source::guess: return format("a guess: {} was too little for job {}, and nothing shows by how much", had, id);
    case Source::outgrown: return format("{} was too little for job {}, and a later run completed with more", had, id);
    case Source::no_cure: break;
    }
    return format("what job {0} had, since a larger request is not the cure: see `oomwhy {0}`", id);
}

std::string reason_by_use(const NextSize& next) {
    using Kind = RunNeed::Kind;
    constexpr std::size_t few_runs = 5;
    const Kind kind = next.deciding.need.kind;
    const std::size_t runs = next.sizing.runs;
    if (next.sizing.follows_line()) return format("from {}, whose peaks follow their input", count_phrase(runs, "run"));
    if (next.sizing.input == Sizing::Input::guessed) return "a guess, in proportion to an input larger than any so far";
    if (kind == Kind::unfinished)
        return format("job {} had used nearly that when it ended early", next.deciding.id.text());
    if (kind == Kind::enough || (next.sizing.is_capped && (kind == Kind::with_cache || kind == Kind::slurm_sample)))
        return "what it had; submit with --oomwhy-comment=always to learn whether less would do";
    if (next.sizing.is_capped) return "what it had, with little to spare";
    if (kind == Kind::slurm_sample) return "from Slurm's samples; with --oomwhy-comment=always it can go lower";
    return format("from {}{}", count_phrase(runs, "run"), runs < few_runs ? "; it narrows with more" : "");
}

} // namespace

std::string name_and_owner(const Job& job) {
    return format("{} of {}", in_quotes(job.work_name(), 80), printable(job.user));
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

std::string end_phrase(const Run& run) {
    const std::string state(run_state_names.of(run.state));
    if (!run.reason.empty()) return format("{} ({})", state, printable(run.reason, 200));
    const std::string exit = has_ended(run.state) ? exit_phrase(run) : "";
    return state + (exit.empty() ? "" : ", " + exit);
}

std::string tasks_phrase(const Indices& indices) {
    constexpr std::size_t longest = 60;
    std::string ranges = index_ranges(indices);
    if (ranges.size() > longest) ranges = ranges.substr(0, ranges.rfind(',', longest)) + ",...";
    return format("{} ({})", count_phrase(indices.size(), "task"), ranges);
}

std::string unchecked_phrase(const JobOutput& output) {
    const std::string path = printable(output.place.path, longest_path);
    if (output.has_unattributed_text)
        return format(
            "other jobs write to {} too, and it has a message about memory that names no job: see `oomwhy log {}`",
            path, shell_word(output.place.path));
    if (output.log) return format("other jobs write to {} too, so only what names this one was read", path);
    const bool may_be_elsewhere = output.place.is_guess && output.log.failure().error == ENOENT;
    return format("{} was not read ({}){}", path, output.log.failure().reason,
                  may_be_elsewhere ? "; if it is under another name, give that to `oomwhy log`" : "");
}

std::optional<Message> deciding_message(const Job& job) {
    const auto code = job.last().code;
    for (const JobOutput& output : job.outputs) {
        const LogFindings& log = output.of_last_run;
        for (const LoggedFailure& failure : log.failures) {
            if (failure.kind.code == code && !cause_of(code)) return failure_message(log, failure, log_context(job));
        }
        if (log.slurm_kill && log.slurm_kill->kind.code == code && !cause_of(code))
            return failure_message(log, *log.slurm_kill, log_context(job));
    }
    return std::nullopt;
}

std::string size_reason(const NextSize& next) {
    const Sizing& sizing = next.sizing;
    std::string reason = next.deciding.need.kind == RunNeed::Kind::killed && next.sizing.input == Sizing::Input::nothing
                             ? reason_after_kill(next)
                             : reason_by_use(next);
    if (sizing.outliers == 0) return reason;
    return format("{}; {} of them {} more", reason, sizing.outliers,
                  sizing.outliers_are_certain ? "needed" : "may have needed");
}

std::vector<std::string> size_method(const NextSize& next) {
    constexpr Names<RunNeed::Kind, 7> figures = {{"peaked at", "peaked, by oomwhy's samples, at",
                                                  "had a largest sample by Slurm of", "used, with file cache, at most",
                                                  "completed with", "ended early, and had used", "calls for"}};
    const RunNeed& need = next.deciding.need;
    // MaxRSS times the tasks that one node may have had is only a bound, and can pass what the run was given.
    const bool is_bound = need.kind == RunNeed::Kind::with_cache || need.kind == RunNeed::Kind::slurm_sample;
    const Bytes size = is_bound ? std::min(need.size, need.had.value_or(need.size)) : need.size;
    std::vector<std::string> lines = {format("of {}, job {} sets the size: it {} {}",
                                             count_phrase(next.sizing.runs, "run"), next.deciding.id.text(),
                                             figures.of(need.kind), size_in_option(rounded_size(size), next))};
    if (next.runs_left_out > 0)
        lines.push_back(format("left out: {} with no true peak, since Slurm measured as much for a run that has one",
                               count_phrase(next.runs_left_out, "run")));
    if (next.sizing.is_capped) lines.emplace_back("no margin is added beyond the most that a completed run had");
    return lines;
}

std::string rerun_text(const Rerun& rerun, const MessageStyle& style) {
    const std::string lead =
        format("To run {} again", rerun.indices.empty() ? "it" : count_phrase(rerun.indices.size(), "task"));
    if (!rerun.command) {
        const Failure& failure = rerun.command.failure();
        const std::string advice = format("{}, add this to the sbatch command{} (cannot read {}: {}):", lead,
                                          rerun.request ? ", in place of any other memory option" : "",
                                          printable(failure.source, longest_path), failure.reason);
        return message_text({advice}, style) + '\n' + rerun.options;
    }
    std::vector<std::string> checks;
    if (rerun.exports_environment) checks.emplace_back("first export any variable that the job needs");
    if (rerun.may_have_lost_quotes) checks.emplace_back("check the script's arguments, which have lost their quotes");
    return message_text({lead + (checks.empty() ? ":" : format(" ({}):", join(checks, ", and ")))}, style) + '\n' +
           *rerun.command;
}

std::string use_phrase(const MemoryUse& use) {
    const std::string size = rounded_size(use.used);
    const std::string nodes = printable(use.nodes);
    if (use.of == MemoryUse::Of::step) {
        return format("uses {} in step {}, which has only {} on {}", size, printable(use.step),
                      exact_size(use.limit.value_or(Bytes())), nodes);
    }
    if (use.of == MemoryUse::Of::largest_task) {
        return format("has a task that reached {} on {}{}", size, nodes,
                      use.limit ? ", where the job has " + exact_size(*use.limit) : "");
    }
    return format("uses {}{} on {}{}", size, use.limit ? " of its " + exact_size(*use.limit) : "", nodes,
                  use.of == MemoryUse::Of::all_nodes ? " together" : "");
}

const char* figure_phrase(SstatFigure figure) {
    switch (figure) {
    case SstatFigure::resident_sets:
        return "sstat's sum over its processes, which can count shared pages twice, and leaves out files in a tmpfs";
    case SstatFigure::processes:
        return "sstat's, without file cache; it leaves out shared memory and files in a tmpfs, which count too";
    case SstatFigure::processes_inflated:
        return "sstat's, without file cache, shared memory or files in a tmpfs; on cgroup v2 this Slurm counts huge "
               "pages twice";
    case SstatFigure::with_cache:
        return "sstat's; on cgroup v2 it includes file cache, which the kernel takes back, so the need may be lower";
    case SstatFigure::without_cache: return "sstat's, without file cache";
    case SstatFigure::nothing:
    case SstatFigure::unknown: break;
    }
    return "sstat's, which may include file cache";
}

} // namespace oomwhy
