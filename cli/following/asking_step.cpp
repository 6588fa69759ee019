#include "following/asking_step.h"

#include "base/format.h"
#include "base/text.h"
#include "jobs/profile_place.h"
#include "model/tags.h"
#include "settings/settings.h"
#include "slurm/program.h"

#include <sys/socket.h>

namespace oomwhy {

Reading<std::string> ask_for_profile(const Job& job) {
    constexpr std::chrono::seconds longest_wait(30);
    const std::uint64_t nodes = job.last().node_count();
    // By the environment, since a path in --export cannot have a comma. Nothing is to be recorded or signalled.
    Program srun(
        {"env", format("{}={}", watch_variable, watch_directory(job)), "srun", format("--jobid={}", job.raw_id),
         format("--nodes={}", nodes), format("--ntasks={}", nodes), "--ntasks-per-node=1", "--cpus-per-task=1",
         "--job-name=oomwhy-watch", "--chdir=/", "--quiet", "--immediate=10",
         // It takes no CPU, memory or GPU that the job's own steps may be waiting for.
         "--overlap", "--mem=0", "--gres=none", "--mpi=none", "--cpu-bind=none",
         format("--export={},OOMWHY_REPORT=oom,OOMWHY_COMMENT=off,OOMWHY_WARN=off", watch_variable), "/bin/true"},
        Program::Mode::dialogue);
    ::shutdown(srun.socket(), SHUT_WR);
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    auto piece = srun.read(deadline);
    while (piece && !piece->empty()) piece = srun.read(deadline);
    if (!piece) return Failure{"srun", "a node did not answer in time"};
    const bool has_succeeded = srun.wait();
    const std::string errors = srun.errors();
    for (std::string_view rest = errors; !rest.empty();) {
        if (auto directory = read_profile_tag(take_until(rest, '\n'))) return *std::move(directory);
    }
    return Failure{"srun", has_succeeded ? "no plugin on its nodes answered" : last_line_of(errors)};
}

} // namespace oomwhy
