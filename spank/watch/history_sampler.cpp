#include "watch/history_sampler.h"

#include "diagnosis/peak.h"

#include <sys/resource.h>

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

HistorySampler::HistorySampler(const WatchedCgroups& cgroups, const Step& step) : cgroups_(cgroups) {
    if (!cgroups.paths()) return;
    cgroup_ = step.is_batch() ? cgroups.paths()->job : cgroups.paths()->tasks;
    if (step.settings.history) stat_ = HeldFile(cgroups.source()->path_of(cgroup_, "memory.stat"));
}

void HistorySampler::sample_memory(Time now) {
    HeldFile::Buffer buffer;
    const auto stat = parse_memory_stat(stat_.read(buffer));
    if (!stat) return;
    history_.add(now, stat->needed());
    most_cache_ = std::max(most_cache_, stat->files.value_or(Bytes()) + stat->reclaimable_kernel);
}

std::vector<pid_t> HistorySampler::next_pids(const TaskTable& tasks, const RoomGuard& room) {
    std::vector<pid_t> pids;
    std::vector<std::string_view> done; // Tasks have cgroups of their own only with some of Slurm's plugins.
    const auto& all = tasks.all();
    for (std::size_t count = 0; count < std::min(all.size(), most_cgroups_read); ++count) {
        const auto& task = std::next(all.begin(), static_cast<std::ptrdiff_t>(next_task_++ % all.size()))->second;
        if (std::find(done.begin(), done.end(), task.cgroup) != done.end()) continue;
        done.emplace_back(task.cgroup);
        room.wait();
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

void HistorySampler::sample_processes(const TaskTable& tasks, const RoomGuard& room) {
    const std::vector<pid_t> others = next_pids(tasks, room);
    std::vector<Process> sampled;
    for (Process& process : largest_) {
        room.wait();
        const auto size = read_process_size(process.pid);
        if (!size || size->anonymous < least_kept_size) continue;
        process.growth.add(*size);
        sampled.push_back(process);
    }
    for (const pid_t pid : others) {
        room.wait();
        const auto size = read_process_size(pid);
        if (size && size->anonymous >= least_kept_size) sampled.push_back({pid, ProcessGrowth(*size)});
    }
    std::sort(sampled.begin(), sampled.end(),
              [](const Process& a, const Process& b) { return a.growth.size().anonymous > b.growth.size().anonymous; });
    sampled.erase(sampled.begin() + static_cast<std::ptrdiff_t>(std::min(sampled.size(), most_kept_processes)),
                  sampled.end());
    largest_ = std::move(sampled);
}

const ProcessGrowth* HistorySampler::find(pid_t pid) const {
    const auto found =
        std::find_if(largest_.begin(), largest_.end(), [pid](const Process& one) { return one.pid == pid; });
    return found == largest_.end() ? nullptr : &found->growth;
}

StepUsage HistorySampler::final_usage(Time now) {
    if (!cgroups_.paths()) return {cgroups_.read_all().step, std::nullopt};
    const CgroupMemory memory = read_memory(*cgroups_.source(), cgroup_);
    if (stat_.number() < 0) return {memory, std::nullopt};
    sample_memory(now);
    rusage tasks{};
    ::getrusage(RUSAGE_CHILDREN, &tasks);
    return {memory, estimate_peak({history_.peak(), most_cache_, memory.peak.optional(),
                                   Bytes::kib(static_cast<std::uint64_t>(tasks.ru_maxrss))})};
}

} // namespace oomwhy
