// Signs of SIGKILL, which prove nothing, and the other causes of one that a log may state.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr std::string_view how_to_tell =
    "`oomwhy JOBID` or `sacct -j JOBID -o State,MaxRSS,ReqMem` tells which, or else `dmesg`; if memory, raise --mem";
constexpr MessageKind sigkill = {Code::sigkill,
    "a process seems to have got SIGKILL: it may be memory, a time limit or a person", how_to_tell};
constexpr MessageKind compiler_killed = {Code::sigkill,
    "a compiler or linker got SIGKILL: it may be memory, a time limit or a person",
    "run fewer compilers at once (make -j, MAX_JOBS), or raise --mem; `oomwhy JOBID` or `dmesg` tells if it was "
    "memory"};
constexpr MessageKind worker_died = {Code::sigkill,
    "a worker process died suddenly: it may be a kill for memory, or a crash",
    "`oomwhy JOBID` or `dmesg` tells if it was memory; if so, use fewer workers or raise --mem"};
constexpr MessageKind other_kill = {Code::sigkill, {}, {}, {}, Meaning::other_kill};

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::sigkill_wordings = {
    {kinds::other_kill, "Slurm",
     R"(.*\*\*\* (JOB \d+ .*CANCELLED AT|STEP .*CANCELLED AT \S+ DUE TO (TIME|PREEMP|NODE|JOB)).*)"},
    {kinds::other_kill, "PBS", ".*job killed: (walltime|cput|ncpus) .*"},
    {kinds::other_kill, "LSF", ".*TERM_(RUNLIMIT|OWNER|ADMIN|CPULIMIT|PREEMPT): .*"},
    {kinds::other_kill, "joblib", R"(.*exit codes of the workers are \{SIG(?!KILL).*)"},

    {kinds::compiler_killed, "GCC",
     R"(.*(Killed signal terminated program |compiler error: Killed \(program ){victim}.*)"},
    {kinds::compiler_killed, "GCC", ".*ld terminated with signal 9.*"},
    {kinds::compiler_killed, "Clang", ".*unable to execute command: Killed"},
    {kinds::sigkill, "shell", R"(!.*(line \d+:|(^|\|)\s*\d\d)\s*\d+ (?-i)Killed(: 9)?(\s{2,}\|? ?{victim}|\s|$).*)"},
    {kinds::sigkill, "shell", R"(!.*(\s\d+|\[\d+\][+-]?) (?-i)(K|k)illed\s{2,}.*)"},
    {kinds::sigkill, "shell", R"((?<!\s\d\s|\s\d\d\s|\s\d\d\d\s)(?-i)Killed(: 9)?$)"},
    {kinds::sigkill, "any", R"(!.*\b(killed|terminated|exited|died|interrupted|aborted|stopped|failed|exit) )"
                     R"((\w+ ){0,3}\W?signal\W{0,3}(9|SIGKILL|KILL|killed)\b(?!\.\d).*)"},
    {kinds::sigkill, "any",
     R"(!.*\b(killed|terminated|exited|died) (by|with|from|due to|on) (a )?\W?(Signals\.)?SIGKILL.*)"},
    {kinds::sigkill, "any", R"(.*(received|caught|got|was sent) (signal\W{0,3}9\b|(signal )?SIGKILL).*)"},
    {kinds::sigkill, "any",
     R"(.*(signal: killed|Negsignal\.SIGKILL|zsh: killed|died with ret:? (35072|9)\b|execution to fail was: 137\b|)"
     R"(signal: 9, SIGKILL|Signal 9 \(SIGKILL\)|SIGKILL\(-9\)|Killed \(signal 9\)|)"
     R"(code=killed, status=9\b|ProcessSignaled\(9\)|by kill signal|(ERR!|error) signal SIGKILL).*)"},
    {kinds::sigkill, "any", R"(!.*(exit|exited|exiting|return|returned|err|error|failed|died)[\s_-]?(with )?(an? )?)"
                     R"((non-zero )?(status|code)(?!\s*[=!<>]=)\W{0,6}(is |was |was: |of )?(137|-9)\b(?![.,]\d).*)"},
    {kinds::sigkill, "any",
     R"(.*(\] Error|exited with|exited|with exit|exit:|returned|rc ?=) ?\(?137\b(?![.,]\d|\s[a-z]).*)"},
    {kinds::sigkill, "any", R"(.*"exit_?code": ?137\b(?!\.\d).*)"},
    {kinds::sigkill, "Gradle", R"(!.*Process '.*' finished with non-zero exit value 137\b.*)"},
    {kinds::sigkill, "any", R"(!.*(exit|exited with|return) value\W{0,4}(137|-9)\b(?![.,]\d).*)"},
    {kinds::sigkill, "MPICH", R"(.*EXIT CODE: 9\b)", "BAD TERMINATION"},
    {kinds::worker_died, "Python",
     ".*BrokenProcessPool: A (process in the process pool was|child process) terminated.*"},
    {kinds::worker_died, "joblib", ".*TerminatedWorkerError: A worker process.*"},
    {kinds::worker_died, "Dask", R"(.*\bKilledWorker(: |\().*)"},
    {kinds::worker_died, "PyTorch", R"(DataLoader worker \(pid\(s\) [\d,\s]+\) exited unexpectedly)"},
    {kinds::worker_died, "Ray", "!.*(A worker died or was killed|The worker died unexpectedly) while executing.*"},
    {kinds::worker_died, "Gradle", ".*Gradle build daemon disappeared unexpectedly.*"},
    {kinds::worker_died, "Jupyter", ".*DeadKernelError: Kernel died"},
    {kinds::worker_died, "R", R"(!.*scheduled cores? [\d,\s]+did not deliver.*)"},
    {kinds::worker_died, "R", ".*Post-mortem diagnostic: No process exists with this PID.*"},
};
// clang-format on
