// Slurm's own messages.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind slurm_kill = {Code::undetermined,
    "Slurm reports an out-of-memory kill, and the log does not show which limit was reached",
    "most often it is the job's own limit, which a larger --mem cures; `oomwhy JOBID` on the cluster may know"};
constexpr MessageKind slurm_limit = {Code::undetermined,
    "Slurm reports that a job or step reached its memory limit",
    "if the job failed, ask for more with --mem; old releases also print this where only file cache filled the limit"};
constexpr MessageKind sampled_kill = {Code::over_memory_kill,
    "Slurm cancelled a job or step whose sampled memory was over its limit",
    "ask for more with --mem; pages that processes share may be counted once for each of them"};
constexpr MessageKind sampled_virtual_kill = {Code::over_memory_kill,
    "Slurm cancelled a job or step whose sampled address space was over its limit",
    "ask for more with --mem: the site's VSizeFactor makes this limit a multiple of it"};
constexpr MessageKind step_too_big = {Code::step_too_big,
    "srun asked for more memory than its job has",
    "lower or remove --mem or --mem-per-cpu on srun, or raise the job's; srun also reads SLURM_MEM_PER_* variables"};
constexpr MessageKind job_too_big = {Code::step_too_big,
    "Slurm refused a request for more memory than it can give",
    "ask for less, or use another partition: `sinfo -o '%P %m'` shows the nodes' MiB, and MaxMemPerNode may be lower"};
constexpr MessageKind steps_wait = {Code::steps_wait,
    "a step had to wait until another one ended",
    "without --mem of its own, a step takes all of the job's memory: give each srun its share with --mem"};

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::slurm_wordings = {
    {kinds::slurm_kill, "Slurm", R"(.*Detected \d+ oom[_-]kill event.*)"},
    {kinds::slurm_kill, "Slurm", "srun: error: .*: Out Of Memory$"},
    {kinds::slurm_kill, "Snakemake", ".*SLURM status is: 'OUT_OF_MEMORY'"},
    {kinds::slurm_kill, "Slurm", R"((Job)?State ?[:=] ?OUT_OF_MEMORY( \(exit code| Reason=|$).*)"},
    {kinds::slurm_kill, "Slurm", R"(.*, Run time [\d:-]+, OUT_OF_MEMORY\b.*)"}, // The subject of its mail.
    {kinds::slurm_kill, "Slurm", R"(.*OUT_OF_ME(MORY[\s|]+0:125\b|\+).*)"},
    {kinds::slurm_kill, "Slurm",
     R"(.*\bjob\b.{0,60}\b(state|status|reason)( is| was)?\W{1,3}(?-i)OUT_OF_MEMORY\b'?.*)"},
    {kinds::sampled_kill, "Slurm", R"(.*exceeded memory limit \(\d+ ?> ?\d+\), (being killed|cancelling it))"},
    {kinds::sampled_virtual_kill, "Slurm",
     R"(.*exceeded virtual memory limit \(\d+ ?> ?\d+\), (being killed|cancelling it))"},
    {kinds::sampled_kill, "Slurm", "Exceeded job memory limit$"},
    {kinds::slurm_limit, "Slurm", "Exceeded (job|step) memory limit at some point.*"},
    {kinds::slurm_limit, "Slurm", R"(.*hit memory(\+swap)? limit at least once during execution.*)"},
    {kinds::steps_wait, "Slurm",
     R"(!.*step creation (temporarily|still) disabled, retrying( \(Requested nodes are busy\))?$)"},
    {kinds::step_too_big, "Slurm", "Unable to create .*: Memory required by task is not available"},
    {kinds::job_too_big, "Slurm", ".*: Memory required by task is not available"},
    {kinds::job_too_big, "Slurm", "error: Memory specification can not be satisfied"},
    {kinds::job_too_big, "Slurm", R"((sbatch|salloc|srun): error: (QOS|Assoc)(Max|Grp)Mem(?!\w*Minutes)\w*)"},
    {kinds::job_too_big, "Slurm", // In the words of a site's submit filter.
     R"((sbatch|salloc): error: (?=.*\bmem).*\b(exceed(s|ed)?|too (much|large|high)|more (memory )?than)\b.*)"},
};
// clang-format on
