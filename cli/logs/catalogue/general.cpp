// The last resort: words that plainly say that memory ran out, from a program that no row knows.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind ran_out = probably(Code::alloc_failed, "memory probably ran out",
    "look for a memory setting in the program's manual; otherwise ask for more with --mem, or split the work");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::general_wordings = {
    {kinds::harmless, "any", R"(.*\b(cannot|can't|failed to|unable to) allocate\b.* already allocated.*)"},
    {kinds::some_limit, "any", R"(.*(?<![a-z])(memory|mem|RAM)[\s_]?(\w+ )?(limit|quota|budget|cap|constraint)s?)"
     R"((\b.{0,40}\b|_)?(exceeded|reached|exhausted|violated)(?!\w*[.(]\w).*)"},
    {kinds::some_limit, "any", R"(.*\b(exceed(s|ed|ing)?|reach(es|ed)?) (\S+ ){0,4})"
     R"((memory|mem|RAM)[\s_]((?!soft)\w+ )?(limit|quota|budget|cap|pool)s?\b.*)"},
    {kinds::some_limit, "any",
     R"(.*\b(hit|over|above|beyond|due to) (the |its |your )?memory (limit|quota|budget)\b.*)"},
    {kinds::some_limit, "any", R"(.*\bmem(ory)? (usage )?(hits|reached|exceeds) (the )?(high )?water ?mark.*)"},
    {kinds::some_limit, "any",
     R"(.*(?<![a-z])v?mem(ory)?\b.{0,60}\b(exceed(s|ed|ing)?|greater than|larger than|is above) )"
     R"(((?!available|physical|free|system|soft)\w+ ){0,3}?\W?[\w.-]*?(limit|quota|budget|max|allowed|threshold|)"
     R"(cap\b).*)"},
    {kinds::some_limit, "any", R"(.*\b(exceed(s|ed|ing)?|more than|larger than|greater than) (the |its )?)"
     R"((maximum|max|allowed|allotted|configured|specified|permitted)\b\S* (\w+ ){0,3}(memory|RAM)\b.*)"},
    {kinds::some_limit, "any",
     R"(.*\b(would use )?more memory than (is |was )?(the )?(allowed|permitted|specified|configured|max_).*)"},
    {kinds::some_limit, "any",
     R"(.*\b(mem\w*|RAM) (limit|budget|setting|given|specified|provided)( of \S+( \w+)?)? (is )?too (small|low)\b.*)"},
    {kinds::some_limit, "any",
     R"(.*\b((maximum|max|allowed)\.? memory (\S+ ){0,2}(exceeded|reached)|memory exceeded|)"
     R"(could not be executed in the allotted memory)\b.*)"},
    {kinds::some_limit, "any", R"(.*\bmemory[\w.]* threshold (reached|exceeded)\b.*)"},
    {kinds::some_limit, "any", R"(.*\b(hash table is full|not enough \w+ in hash)\b.*)"},
    {kinds::some_limit, "any", R"(.*\bnot enough space in ([\w']+ ){0,3}memory pool\b.*)"},

    {kinds::ran_out, "any",
     R"(.*((?<!\w)|(?<=ERROR_|ERR_|STATUS_))(you |have |has |ran |runs? |running )*out[\W_]?of[\W_]?)"
     R"((memory|RAM\b|VRAM|)"
     R"(((free|host|system|virtual|physical|main|heap|GPU|device|video|dynamic|CPU|stack)[\s_]){1,2}memory).*)"},
    {kinds::ran_out, "any",
     R"(.*\b(you )?(do |does |did )?(not enough|not have enough|n't have enough|n't enough|no enough|not be enough|)"
     R"(not sufficient|insufficient|too little)[\s_]([\w-]+ ){0,2}(memory|RAM|VRAM|mem)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*\b(don't|doesn't|isn't|wasn't) (have |seem to be )?enough (\w+ ){0,2}(memory|RAM)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*\b(failed to|fail to|fails to|unable to|not able to|could not|couldn't|cannot|can't|can not) )"
     R"((alloc|realloc|re-alloc|malloc|calloc)\w*\b.{0,60}\b)"
     R"((mem|memory|RAM|bytes|arrays?|matrix|buffers?|workspace|vector|tensor|table|heap|region|words|elements|)"
     R"(space for)\b.*)"},
    {kinds::ran_out, "any", R"(.*\b(failed to|unable to|not able to|could not|couldn't|cannot|can't) )"
     R"((get|obtain|reserve|acquire|request|commit) (\S+ ){0,4}(memory|RAM)\b)"
     R"((?!\s(info|usage|stat|size|limit|map|lock|type|prop|clock|metric|cgroup)).*)"},
    {kinds::ran_out, "any", R"(.*(memory|mem|array|buffer|heap|matrix)\W?(re)?)"
     R"((alloc\W?(fail|error|exception)|allocation\W?(\(malloc\) |has )?(fail|error|problem|exception)).*)"},
    {kinds::ran_out, "any",
     R"(.*\b(memory allocation|allocation of)\b.{0,60}\b(bytes|[KMGT]i?B|memory|array|for)\b.{0,40}\bfailed.*)"},
    {kinds::ran_out, "any", R"(.*\b(error|failure|failed|bad)( in| during| with)? memory allocation.*)"},
    {kinds::ran_out, "any",
     R"(.*(malloc|calloc|realloc|memalign)(\([^()]{0,40}\)| of [^:]{1,40}?| (?!assert|check|consistency)\w+)?\W{0,3})"
     R"((has )?(fail|error(?! for object)|returned NULL).*)"},
    {kinds::ran_out, "any",
     R"(.*\b(memory|RAM) (is |was )?(exhausted|insufficient|not enough|not sufficient|too small)\b.*)"},
    {kinds::ran_out, "any", R"(.*\b(exceeds?|exceeded|exhausted|more than|larger than|greater than) (\w+ ){0,4})"
     R"((available|free|physical|system|virtual|available GPU|available device) (memory|RAM)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*\b(requires?|needs?|requested|used) (more|too much) (system |GPU |device )?(memory|RAM)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*(too large|too big|does not|doesn't|cannot|won't|will not) (to )?(fit|store|put|load) )"
     R"((in|into) ([\w']+ ){0,3}(memory|RAM)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*\b(cannot|could not|unable to|failed to) (enlarge|grow|expand|extend) (\w+ ){0,2}(memory|heap)\b.*)"},
    {kinds::ran_out, "any", R"(.*(\b(GPU|CUDA|CPU) OOM|\bOOM (error|while|when|during)|(error|exception): OOM)\b.*)"},
    {kinds::ran_out, "any",
     R"(.*\b((no more|no free|no more free|no available|lack of) (memory|RAM)|no memory (left|available|for|to))\b.*)"},
    {kinds::ran_out, "any", R"(.*(?<=[\s(=])(std::)?(?-i)(bad_alloc|ENOMEM)\b.*)"},

    // Programs name what they allocate as they like, so the rows below take any object but these.
    {kinds::harmless, "any", R"(.*\b(failed to|unable to|could not|couldn't|cannot|can't) (re)?alloc\w*\b.*)"
     R"((?<![a-z])(nodes?|hosts?|resources?|jobs?|tasks?|slots?|cores?|cpus?|gpus?|devices?|ports?|ips?|)"
     R"(addr(ess)?|ids?|)"
     R"([pt]ty|terminal|pseudo|sockets?|channels?|connections?|sessions?|licen[sc]es?|disk|storage|space|files?|)"
     R"(directory|blocks?|shards?|containers?|executors?|workers?|irq|colou?rs?|network|volumes?|huge\w*|permi\w+|)"
     R"(transactions?)\b.*)"},
    {kinds::harmless, "any", R"(.*\b(jobs?|nodes?|hosts?|resources?|tasks?|slots?|ports?|ip|address|[pt]ty|)"
     R"(licen[sc]e|disk|block|shard|container|step|page|request|channel)\W?allocation.*)"},
    {kinds::harmless, "any", R"(.*\(Allocation Failure\).*)"},
    {kinds::ran_out, "any",
     R"(.*\b(failed to|unable to|could not|couldn't|cannot|can't) (alloc|realloc|malloc|calloc)(ate)?\b.*)"},
    {kinds::ran_out, "any", R"(.*\b(error|failure|failed|problem|trouble)(:| in| while| when| during| on| with)? )"
     R"((allocating|reallocating|allocation\b|(?<!:\s)malloc)(?!.{0,30}\b(node|resource|job|port|ip|address|)"
     R"(licen[sc]e|disk|gpu|cpu)s?\b).*)"},
    {kinds::ran_out, "any", R"(.*\b(re)?allocations?( of \S+| for \S+)? (error|failed(?! to)|failure)\b.*)"},
    {kinds::ran_out, "any", R"(.*\b(alloc failed|alloc error|allocate status error|error (in|with) allocate:).*)"},
};

const oomwhy::Clues oomwhy::general_clues = {
    // Advice to raise an option, a variable or a key. Slurm's and the kernel's are not the program's own.
    // Where more RAM is said to cure it too, the option only makes the work smaller.
    {Reach::onward, kinds::some_limit, {},
     R"(\b(increas|rais(?!e \S+[\r\n(])|enlarg|tweak)(e|ing)?\s+((?!or\b|and\b)\w+\s+){0,4}?[`'"]?(?!--mem\b|)"
     R"(--mem-per|vm\.|RLIMIT|OMP_|ulimit))"
     R"((--?[a-z]|[$%][a-z]|[\w.]*(mem\w*[._][a-z]|[._]\w*mem|max_|(?-i:[a-z]Mem|Max[A-Z]))))"
     R"((?!.*\bor (add|use) more (RAM|memory)))"},
    {Reach::line, kinds::some_limit, {},
     R"(\b(memory|mem)[\s_-]?(limit|quota|budget)\b(?<!would exceed memory limit)(?!.*ulimit)|without exceeding|)"
     R"(exceeds? (the )?limit|\bbuffer pool\b|)"
     R"(\bresource pool\b|(?<!allocate |allocating |allocate a |allocate the )\bmemory pool\b|\bmemory reservation\b|)"
     R"(\bexecut\w+ (the |this |current )?(query|fragment|statement)|\bdetailMessage =)"},
};
// clang-format on
