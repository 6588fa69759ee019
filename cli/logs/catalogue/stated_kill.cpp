// Kills for memory that the kernel, another scheduler, a container runtime or a workflow tool states.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind killed(std::string_view what, std::string_view cure) {
    return {Code::oom_killed, what, cure};
}
constexpr MessageKind cgroup_kill = killed("the kernel killed a process at a cgroup's memory limit",
    "give the job or container more memory: in Slurm, a larger --mem");
constexpr MessageKind node_kill = killed("the kernel killed a process because the machine ran out of memory",
    "run less at once, or use a machine with more memory; in Slurm, ask with --mem for all that the job uses");
constexpr MessageKind any_kill = killed("a process was killed for lack of memory",
    "give it more memory where it ran (in Slurm, a larger --mem), or run less at once");
constexpr std::string_view scheduler_kill = "a scheduler killed a job that was over its memory limit";
constexpr MessageKind pbs_kill = killed(scheduler_kill, "ask PBS for more with -l mem=, or vmem= if the line names it");
constexpr MessageKind lsf_kill = killed(scheduler_kill, "ask LSF for more with -M and -R 'rusage[mem=...]'");
constexpr MessageKind sge_kill = killed(scheduler_kill, "ask Grid Engine for more of the limit that the line names");
constexpr MessageKind condor_kill = killed(scheduler_kill, "ask HTCondor for more with request_memory");
constexpr MessageKind cms_kill = killed(scheduler_kill, "raise the request's Memory, or maxMemoryMB in CRAB");
constexpr MessageKind yarn_kill = killed("YARN killed a container that was over its memory limit",
    "raise spark.executor.memoryOverhead, or mapreduce.map.memory.mb and mapreduce.reduce.memory.mb");
constexpr MessageKind container_kill = killed("a container was killed for lack of memory",
    "raise its memory limit: resources.limits.memory, docker's --memory, or the task's memory in the workflow");
constexpr MessageKind ray_kill = killed("Ray stopped a worker because the node was short of memory",
    "run fewer tasks at once (a larger num_cpus for each), or give the job more memory with --mem");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::stated_kill_wordings = {
    {kinds::cgroup_kill, "Linux",
     R"(!.*Memory cgroup out of memory: Kill(ed)? process \d+ \({victim}\)(.*anon-rss:{size})?.*)"},
    {kinds::node_kill, "Linux", R"(!.*Out of memory( \(\w+\))?: Kill(ed)? process \d+,?( UID \d+,)? \({victim}\))"
                         R"((.*anon-rss:{size})?.*)"},
    {kinds::any_kill, "Linux", R"(!.*Killed process \d+ \({victim}\).*anon-rss:{size}.*)"},
    {kinds::cgroup_kill, "Linux", "!.*oom-kill:constraint=CONSTRAINT_MEMCG.*"},
    {kinds::any_kill, "Linux", R"(!.*(?<!\S)\S+ invoked oom-killer: gfp_mask.*)"}, // The name may be any word.
    {kinds::any_kill, "Linux", "!.*(oom-kill:constraint=|oom_reaper: reaped process).*"},
    {kinds::any_kill, "systemd",
     "!.*(Failed with result 'oom-kill'|systemd-oomd killed|unit has been killed by the OOM).*"},
    {kinds::any_kill, "earlyoom", R"(!.*sending SIG(TERM|KILL) to process \d+ .*"{victim}": (badness|oom_score).*)"},

    {kinds::pbs_kill, "PBS", "!.*job killed: (mem|vmem|pmem|pvmem) {size} exceeded limit {capacity}.*"},
    {kinds::pbs_kill, "PBS", R"(!.*job killed: (mem|vmem|pmem|pvmem) {number} exceeded limit \d+.*)"},
    {kinds::pbs_kill, "PBS", "!.*(Cgroup mem|Cgroup memsw|Cgroup memory) limit exceeded.*"},
    {kinds::pbs_kill, "PBS", R"(!.*Job \S+ has exceeded memory allocation on node.*)"},
    {kinds::pbs_kill, "PBS", R"(!.*job \S+ exceeded MEM usage hard limit.*)"},
    {kinds::pbs_kill, "PBS", "!.*Job exceeded a memory resource limit.*"},
    {kinds::lsf_kill, "LSF", "!.*TERM_(MEMLIMIT|SWAP): job killed.*"},
    {kinds::sge_kill, "Grid Engine", R"(!.*exceeds job (master )?hard limit \W{0,2}\w*(mem|rss|data).*)"},
    {kinds::condor_kill, "HTCondor", "MEMORY EXCEEDED$", "Job was held"},
    {kinds::condor_kill, "HTCondor",
     "!.*(Job has gone over (cgroup )?memory limit|Job has encountered an out-of-memory event|"
     "memory usage exceeded request_?memory|put on hold by \\w+ due to memory usage).*"},
    {kinds::cms_kill, "CMS", R"(!.*Job has exceeded max(PSS|RSS): \d+.*)"},
    {kinds::cgroup_kill, "Flux", R"(!.*Memory cgroup out of memory: killed \d+ task.*)"},
    {kinds::any_kill, "PanDA", "!.*Payload exceeded maximum allowed memory.*"},
    {kinds::yarn_kill, "YARN",
     "!.*(killed by YARN for exceeding|is running beyond) (physical |virtual )?memory limits.*"},
    {kinds::yarn_kill, "YARN", R"(!.*is running \w+ beyond the '(PHYSICAL|VIRTUAL)' memory limit.*)"},

    {kinds::container_kill, "AWS Batch", "!.*Container killed due to memory usage.*"},
    {kinds::container_kill, "Docker", R"(.*"?OOMKilled\W{1,4}true\b.*)"},
    {kinds::container_kill, "Kubernetes", R"(!.*\b(?-i)OOMKilled\b(?!(\s[a-z]+)?\W{0,4}([Ff]alse|0\b|null|no\b)).*)"},
    {kinds::container_kill, "Kubernetes", R"(.*"reason": "OOM Killed".*)"},
    {kinds::container_kill, "Kubernetes", "!.*The node was low on resource: memory.*"},
    {kinds::ray_kill, "Ray", R"(!.*killed due to (the node running low on memory|memory pressure \(OOM\)).*)"},
    {kinds::ray_kill, "Ray", R"(!.*(RayOutOfMemoryError: More than|System memory low at node with IP).*)"},
    {kinds::container_kill, "Kubernetes", "!.*System OOM encountered.*"},
    {kinds::container_kill, "Cloud Run", R"(!.*Memory limit of {capacity} exceeded with {size} used.*)"},
    {kinds::container_kill, "Mesos", R"(!.*Memory limit exceeded: Requested: \w+ Maximum Used: .*)"},
    {kinds::container_kill, "AWS Lambda", R"(.*Error Type: Runtime\.OutOfMemory.*)"},
};

// These come after the programs' own wordings, since a program may cancel its own work at its own limit.
const oomwhy::Wordings oomwhy::general_kill_wordings = {
    {kinds::some_limit, "any",
     R"(.*\bquery\b.{0,60}\b(killed|cancell?ed|aborted|terminated|rejected)\b.{0,60}\b(memory|OOM)\b.*)"},
    {kinds::any_kill, "any",
     R"(.*\b(killed|terminated) by (the |an )?(Linux |kernel |system |cgroup )?(OOM\b|OOM.?killer|out.of.memory).*)"},
    {kinds::any_kill, "any",
     R"(.*\b(OOM\W?killer|out.of.memory killer) (has )?(killed|terminated|was invoked|was triggered).*)"},
    {kinds::any_kill, "any",
     R"(.*\b(was|were|got|been|is|process|job|task|container|message|reason|status|state|error):? "?OOM\W?killed\b.*)"},
    {kinds::any_kill, "any", R"(.*\b(killed|terminated|cancelled|evicted)( by (the )?\w+)?)"
     R"((:| -|,? due to|,? because of|,? because it|,? because it was| for| after) (an? |running |ran |being |)"
     R"(excessive |high )?)"
     R"((OOM\b|out.of.memory|lack of memory|memory (pressure|usage|use|consumption)\b|)"
     R"((exceed(ed|ing)|us(ed|ing) (too much|more)) (\w+ ){0,3}memory).*)"},
    {kinds::any_kill, "any", R"(.*\b(job|task|process|container|pod)\b.{0,40}\bexceeded (\w+ ){0,3}memory\b.{0,60})"
     R"(\b(was|been|being) (killed|terminated).*)"},
};
// clang-format on
