#include "following/probe_step.h"

#include "base/format.h"
#include "base/text.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::chrono::seconds time_to_answer(20), time_to_end(5);

std::vector<std::string> probe_command(std::uint32_t raw_id, std::uint64_t node_count) {
    std::array<char, 4096> own_path{};
    const bool has_path = ::readlink("/proc/self/exe", own_path.data(), own_path.size() - 1) > 0;
    return {"srun", format("--jobid={}", raw_id), format("--nodes={}", node_count), format("--ntasks={}", node_count),
            "--ntasks-per-node=1", "--cpus-per-task=1", "--job-name=oomwhy-watch", "--chdir=/", "--quiet",
            // It takes no CPU, memory or GPU that the job's own steps may be waiting for.
            "--overlap", "--mem=0", "--gres=none", "--mpi=none", "--cpu-bind=none",
            // One probe may leave before the others. None is to be reported on, or to write the job's comment.
            "--wait=0", "--kill-on-bad-exit=0", "--export=OOMWHY_REPORT=off,OOMWHY_COMMENT=off",
            // A node that lacks the command must not leave a failed step in the job.
            "/bin/sh", "-c",
            R"(test -x "$0" && exec "$0" watch --probe "$1"; echo left "$SLURMD_NODENAME" "$0" is missing)",
            has_path ? own_path.data() : "oomwhy", std::to_string(raw_id)};
}

} // namespace

ProbeStep::ProbeStep(std::uint32_t raw_id, std::uint64_t node_count)
    : node_count_(node_count), srun_(probe_command(raw_id, node_count), Program::Mode::dialogue) {}

// If srun takes longer, it is waiting for a controller or a node that does not answer.
ProbeStep::~ProbeStep() {
    ::shutdown(srun_.socket(), SHUT_WR);
    const auto deadline = std::chrono::steady_clock::now() + time_to_end;
    auto piece = srun_.read(deadline);
    while (piece && !piece->empty()) piece = srun_.read(deadline);
    if (piece) srun_.wait();
}

Reading<std::vector<MemoryUse>> ProbeStep::ask() {
    ::send(srun_.socket(), "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    const auto deadline = std::chrono::steady_clock::now() + time_to_answer;
    std::vector<MemoryUse> uses;
    for (std::uint64_t answered = 0; answered < node_count_;) {
        const std::size_t end = received_.find('\n');
        if (end == npos) {
            const auto piece = srun_.read(deadline);
            if (!piece || piece->empty())
                return Failure{"srun", piece ? last_line_of(srun_.errors()) : "a node did not answer in time"};
            received_ += *piece;
            continue;
        }
        const auto answer = parse_probe_answer(std::string_view(received_).substr(0, end));
        received_.erase(0, end + 1);
        if (answer && !answer->use) return Failure{"srun", answer->why_it_left};
        if (!answer) continue;
        uses.push_back(*answer->use);
        if (answer->use->step.empty()) ++answered;
    }
    std::stable_sort(uses.begin(), uses.end(),
                     [](const MemoryUse& a, const MemoryUse& b) { return a.nodes < b.nodes; });
    return uses;
}

} // namespace oomwhy
