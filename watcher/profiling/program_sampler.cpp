#include "profiling/program_sampler.h"

#include "base/text.h"
#include "node/proc.h"
#include "policy/program_name.h"

namespace oomwhy {
namespace {

// Costs are counted in reads of a small file, for each of which there is this much time.
constexpr Time time_of_read{40};
constexpr Time::rep reads_of_cgroup = 4;
// While the job's memory changes, the reads may get this far ahead.
constexpr Time longest_debt{60'000};
constexpr Time level_scan_interval{3000};
constexpr std::size_t most_scanned_processes = 4096, most_programs = 5;
constexpr Bytes least_program_size = Bytes::mib(2);

std::string step_of_cgroup(std::string_view cgroup) {
    constexpr std::string_view lead = "/step_";
    const std::size_t at = cgroup.find(lead);
    cgroup.remove_prefix(at == npos ? cgroup.size() : at + lead.size());
    return std::string(take_until(cgroup, '/'));
}

} // namespace

std::string read_program_name(pid_t pid, const std::string& kernels_name) {
    HeldFile::Buffer buffer;
    if (!is_named_by_argument(kernels_name)) return kernels_name;
    const std::string_view words = HeldFile("/proc/" + std::to_string(pid) + "/cmdline").read(buffer);
    return program_name(kernels_name, words.substr(0, words.rfind('\0') + 1));
}

Time::rep ProgramSampler::read_processes() {
    std::map<std::pair<std::string, std::string>, ProgramUse> groups;
    std::map<pid_t, NamedProcess> names;
    Time::rep cost = 0;
    std::size_t count = 0;
    for (const std::string& cgroup : source_.subtree(job_)) {
        cost += reads_of_cgroup;
        const std::string step = step_of_cgroup(std::string_view(cgroup).substr(job_.size()));
        for (const pid_t pid : read_pids(source_, cgroup)) {
            const auto size = ++count <= most_scanned_processes ? read_process_size(pid) : std::nullopt;
            if (!size || size->anonymous < least_program_size) continue;
            NamedProcess& process = names[pid] = std::move(names_[pid]);
            if (std::exchange(process.address_space, size->address_space) != size->address_space) {
                process.name = read_program_name(pid, read_process_name(pid));
                cost += 2;
            }
            if (process.name.empty() || process.name == "slurmstepd") continue;
            ProgramUse& group =
                groups.emplace(std::pair(step, process.name), ProgramUse{process.name, step, 0, {}}).first->second;
            group.total = group.total + size->anonymous;
            ++group.count;
        }
    }
    names_ = std::move(names);
    programs_.clear();
    for (auto& [key, group] : groups) programs_.push_back(std::move(group));
    std::stable_sort(programs_.begin(), programs_.end(),
                     [](const ProgramUse& a, const ProgramUse& b) { return a.total > b.total; });
    programs_.resize(std::min(programs_.size(), most_programs));
    return cost + static_cast<Time::rep>(std::min(count, most_scanned_processes));
}

std::vector<ProgramUse> ProgramSampler::sample(Bytes used, Time now) {
    const bool has_shrunk = used < used_then_.percent(97);
    const bool has_changed = has_shrunk || used > used_then_.percent(103);
    if (has_changed ? debt_until_ <= now + longest_debt
                    : debt_until_ <= now + longest_debt / 2 && now >= read_at_ + level_scan_interval) {
        debt_until_ = std::max(debt_until_, now) + time_of_read * read_processes();
        used_then_ = used;
        read_at_ = now;
    } else if (used < used_then_.percent(80)) {
        programs_.clear();
    }
    return programs_;
}

} // namespace oomwhy
