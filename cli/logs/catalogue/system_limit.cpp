// Shared memory, locked memory, threads and processes.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind loader_shm = {Code::tmpfs_full,
    "PyTorch's workers seem to have run out of shared memory",
    "lower num_workers, prefetch_factor or the batch size, or get a larger /dev/shm (a container's --shm-size)"};
constexpr MessageKind shm = {Code::tmpfs_full,
    "there was no room for shared memory",
    "delete what is left in /dev/shm, put the files on a disk, or get a larger /dev/shm (a container's --shm-size)"};
constexpr MessageKind probable_shm = probably(Code::tmpfs_full, "shared memory was probably full", shm.cure);

constexpr std::string_view raise_memlock =
    "raise ulimit -l where you submit, or use --propagate=NONE; if the node's is low too, slurmd needs "
    "LimitMEMLOCK=infinity";
constexpr MessageKind memlock = {Code::low_memlock, "memory could not be locked or registered", raise_memlock};
constexpr MessageKind memlock_warning = {Code::low_memlock, "the limit on locked memory is low", raise_memlock};
constexpr MessageKind probable_memlock = probably(Code::low_memlock,
    "the limit on locked memory was probably too low", raise_memlock);

constexpr std::string_view no_thread = "a thread or a process could not start";
constexpr MessageKind threads = {Code::thread_limit, no_thread,
    "start fewer, or raise ulimit -u, which counts all your threads on the node; ulimit -v limits their stacks too"};
constexpr MessageKind pool_threads = {Code::thread_limit, no_thread,
    "set OMP_NUM_THREADS and OPENBLAS_NUM_THREADS to the task's CPUs, or raise ulimit -u or ulimit -v"};
constexpr MessageKind probable_threads = probably(Code::thread_limit,
    "a thread could not start, probably for a limit on their number", threads.cure);

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::system_limit_wordings = {
    {kinds::loader_shm, "PyTorch", R"(DataLoader worker \(pid \d+\) is killed by signal: Bus error)"},
    {kinds::loader_shm, "PyTorch", "Unexpected bus error encountered in (DataLoader )?worker"},
    {kinds::loader_shm, "PyTorch", R"(unable to (write to|allocate shared memory\(shm\) for) file </torch_)"
                            R"((?!.*(Permission|Too many open|Read-only)).*)"},
    {kinds::shm, "NCCL",
     R"(.*Error while creating shared memory segment /dev/shm/(?!.*error: (?!No space|Cannot alloc)).*)"},
    {kinds::shm, "NCCL",
     R"(.*(NCCL WARN Call to posix_fallocate.*No space left on device|)"
     R"(failed to extend /dev/shm/\S+ to \d+ bytes(?!: (?!No space))).*)"},
    {kinds::shm, "Open MPI", R"(.*It appears as if there is not enough space for /dev/shm/.*)"},
    {kinds::shm, "PostgreSQL", ".*could not resize shared memory segment .*No space left on device"},
    {kinds::shm, "C", R"(.*No space left on device: '/dev/shm/.*)"},
    {kinds::shm, "C", R"(.*'?/dev/shm/\S*: No space left on device)"},
    {kinds::shm, "C", R"(.*Error writing (to )?(file )?'?/dev/shm/.*)", "No space left on device"},
    {kinds::shm, "Python", R"(\[Errno 28\] No space left on device$)", "SemLock("},
    {kinds::shm, "C", R"(.*(?<![a-z])(shm(?!get)|shared memory|tmpfs).*No space left on device.*)"},
    {kinds::probable_shm, "any",
     R"(.*\b(No space left|not? enough (free )?space|insufficient space|exceeds)\b.{0,60}/dev/shm\b.*)"},
    {kinds::probable_shm, "any",
     R"(.*/dev/shm\b.{0,60}\b(out of space|is full|too small|not have enough|insufficient|not enough).*)"},
    {kinds::probable_shm, "any", R"(.*\b(insufficient|not enough) shared memory\b(?!.*(gpu|cuda|kernel|block)).*)"},

    {kinds::memlock, "UCX", R"(.*Please set max locked memory \(ulimit -l\) to 'unlimited' \(current.*)"},
    {kinds::memlock, "Open MPI", R"(allocate some locked memory\. This typically.*)"},
    {kinds::memlock, "Open MPI", "Error: Cannot allocate memory", "Requested CQE"},
    {kinds::memlock, "verbs", ".*ibv_(reg_mr|create_cq|create_qp).*Cannot allocate memory.*"},
    {kinds::memlock, "verbs", "Couldn't allocate MR$"},
    {kinds::memlock, "NCCL", R"(Call to ibv_reg_mr\w* failed$)"},
    {kinds::memlock_warning, "verbs", "libibverbs: Warning: RLIMIT_MEMLOCK is .*"},
    {kinds::memlock_warning, "DAPL", "DAPL startup: RLIMIT_MEMLOCK too small"},
    {kinds::memlock_warning, "any",
     R"(!.*((Try increasing|Please increase) \W?(RLIMIT_M(EM)?LOCK|ulimit -l|max locked memory)|)"
     R"((memlock|locked memory)\b.{0,40}\b(is too (low|small)|must be unlimited)).*)"},
    {kinds::memlock, "C",
     ".*mlock.*(Cannot allocate memory|: Operation not permitted|: Resource temporarily unavailable)"},
    {kinds::memlock, "Python", R"(\[Errno 12\] Cannot allocate memory)", "mlock"},
    {kinds::probable_memlock, "any",
     R"(.*\b(failed to|unable to|could not|couldn't|cannot|can't) (register|lock) (\w+ ){0,2}memory\b.*)"},
    {kinds::probable_memlock, "any", R"(.*\b(failed to|unable to) create (a )?completion queue( \(CQ\))?:?$)"},
    {kinds::probable_memlock, "any",
     R"(.*\b(memory registration|(ibv_reg_mr|fi_mr_reg)\w*(\(.*\))?) (failed|error)\b.*)"},

    {kinds::harmless, "Python", ".*new thread at interpreter shutdown.*"},
    {kinds::pool_threads, "OpenBLAS", "OpenBLAS blas_thread_init: pthread_create.*"},
    {kinds::pool_threads, "OpenMP", "libgomp: Thread creation failed.*"},
    {kinds::pool_threads, "numexpr", R"(ERROR; return code from pthread_create\(\) is 11)"},
    {kinds::pool_threads, "OpenMP",
     "OMP: (Error #34: System unable to allocate necessary resources for OMP thread|System error #11: .*)"},
    {kinds::threads, "Node", "Error: spawn.*EAGAIN$"},
    {kinds::threads, "Python", "can't start new thread"},
    {kinds::threads, "Python", R"(BlockingIOError: \[Errno 11\] Resource temporarily unavailable)", "os.fork()"},
    {kinds::threads, "Python", R"(BlockingIOError: \[Errno 11\] Resource temporarily unavailable)", "fork_exec("},
    {kinds::threads, "R", ".*unable to fork, possible reason: Resource temporarily unavailable"},
    {kinds::threads, "Go", "runtime: failed to create new OS thread.*"},
    {kinds::threads, "Go", ".*fork/exec .*: resource temporarily unavailable"},
    {kinds::threads, "Rust",
     R"(.*(failed to spawn thread: |ThreadPoolBuildError \{ kind: IOError\()Os \{ code: 11\b.*)"},
    {kinds::threads, "C++", ".*thread constructor failed: Resource temporarily unavailable"},
    {kinds::threads, "C++", R"(what\(\): Resource temporarily unavailable)", "'std::system_error'"},
    {kinds::threads, "C++", R"(.*'std::system_error' what\(\): Resource temporarily unavailable)"},
    {kinds::threads, "C", ".*pthread_create.*(Resource temporarily unavailable|Cannot allocate memory)"},
    {kinds::threads, "C",
     R"(.*((creat|spawn|start|launch).*thread(?!-)|thread[._:\s]{1,2}(creat|spawn|resource_error)|Cannot run program))"
     R"(.*[:,(] ?Resource temporarily unavailable.*)"},
    {kinds::threads, "C", ".*Resource temporarily unavailable (in|from|during) pthread_create.*"},
    {kinds::threads, "C", R"(.*pthread_create(\(\))?:? (failed|error|returned).{0,20}\b(11|EAGAIN)\b.*)"},
    {kinds::threads, "Linux", "!.*fork rejected by pids controller.*"},
    {kinds::threads, "C", R"(.*(error|fatal): ?(Failed to|Unable to|Cannot) (create|start|spawn) (a )?(new )?thread$)"},
    {kinds::threads, "shell", ".*fork.*: Resource temporarily unavailable"},
    {kinds::threads, "shell", ".*fork: retry: No child processes"},
    {kinds::threads, "shell", ".*: Cannot fork$"},
    {kinds::probable_threads, "any", R"(.*\b(failed to|unable to|could not|couldn't|cannot|can't) )"
     R"((create|start|spawn|launch|allocate thread))"
     R"(((?<=thread)|( a| the)?( new| another)?( \w+)? p?threads?\b)(?!.local|\s(dump|safe|twice|again)|)"
     R"(.*(not permitted|denied|Invalid arg)).*)"},
    {kinds::probable_threads, "any",
     R"(.*\b(error (while )?(creating|starting|spawning) (a )?(new )?thread|(thread creation|)"
     R"(pthread_create)(\(\))? (failed|error))\b.*)"},
};

const oomwhy::Clues oomwhy::system_limit_clues = {
    {Reach::line, kinds::memlock, {},
     R"(\bmlock|\b(lock|register)(ing)? (\w+ )?memory|(?<!page-)locked memory|memlock|ulimit -l|memory registration|)"
     R"(reg_mr|mr_reg|\bbuffer (?-i:MR)\b|)"
     R"(\bcreat\w+ (\w+ ){0,2}((?-i:CQ|QP|SRQ)|completion queue|queue pair)\b)"},
    {Reach::line, kinds::shm, {}, R"(/dev/shm(?!/)|\bshm.size)"},
};
// clang-format on
