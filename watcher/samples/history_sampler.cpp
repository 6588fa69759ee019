#include "samples/history_sampler.h"

#include "node/proc.h"

#include <algorithm>

namespace oomwhy {
namespace {

// A step with more takes its turn over several samples.
constexpr std::size_t most_cgroups_read = 8;
constexpr std::size_t most_new_processes = 24;
constexpr std::size_t most_kept_processes = 8;
// A smaller one is a shell, or a runtime that has not yet reserved its address space.
constexpr Bytes least_kept_size = Bytes::mib(2);

} // namespace

std::vector<pid_t> HistorySampler::next_pids(const TaskTable& tasks) {
    std::vector<pid_t> pids;
    std::vector<std::string_view> done; // Tasks have cgroups of their own only with some of Slurm's plugins.
    const auto& all = tasks.all();
    for (std::size_t count = 0; count < std::min(all.size(), most_cgroups_read); ++count) {
        const auto& task = std::next(all.begin(), static_cast<std::ptrdiff_t>(next_task_++ % all.size()))->second;
        if (std::find(done.begin(), done.end(), task.cgroup) != done.end()) continue;
        done.emplace_back(task.cgroup);
        for (const pid_t pid : read_pids(*cgroups_.source(), task.cgroup)) {
            if (find(pid) == nullptr) pids.push_back(pid);
        }
    }
    if (pids.size() <= most_new_processes) return pids;
    std::rotate(pids.begin(), pids.begin() + static_cast<std::ptrdiff_t>(next_pid_ % pids.size()), pids.end());
    next_pid_ += most_new_processes;
    pids.resize(most_new_processes);
    return pids;
}

void HistorySampler::sample(Time now, std::optional<Bytes> need, const TaskTable& tasks) {
    if (need) history_.add(now, *need);
    const std::vector<pid_t> others = next_pids(tasks);
    std::vector<Process> sampled;
    for (Process& process : largest_) {
        const auto size = read_process_size(process.pid);
        if (!size || size->anonymous < least_kept_size) continue;
        process.growth.add(*size);
        sampled.push_back(process);
    }
    for (const pid_t pid : others) {
        const auto size = read_process_size(pid);
        if (size && size->anonymous >= least_kept_size) sampled.push_back({pid, ProcessGrowth(*size)});
    }
    std::sort(sampled.begin(), sampled.end(),
              [](const Process& a, const Process& b) { return a.growth.size().anonymous > b.growth.size().anonymous; });
    sampled.erase(sampled.begin() + static_cast<std::ptrdiff_t>(std::min(sampled.size(), most_kept_processes)),
                  sampled.end());
    largest_ = std::move(sampled);
}

std::vector<pid_t> HistorySampler::largest_pids() const {
    std::vector<pid_t> pids;
    pids.reserve(largest_.size());
    for (const Process& process : largest_) pids.push_back(process.pid);
    return pids;
}

const ProcessGrowth* HistorySampler::find(pid_t pid) const {
    const auto found =
        std::find_if(largest_.begin(), largest_.end(), [pid](const Process& one) { return one.pid == pid; });
    return found == largest_.end() ? nullptr : &found->growth;
}

bool HistorySampler::has_grown_alone(pid_t pid) const {
    constexpr std::uint64_t least_samples = 6;
    const ProcessGrowth* growth = find(pid);
    const std::uint64_t samples = growth != nullptr ? growth->samples_with_growth() : 0;
    return samples >= least_samples && std::all_of(largest_.begin(), largest_.end(), [&](const Process& one) {
               return one.pid == pid || one.growth.samples_with_growth() * 3 <= samples;
           });
}

} // namespace oomwhy
