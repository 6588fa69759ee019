#include "node/cgroup_reader.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

namespace oomwhy {
namespace {

Reading<Bytes> tightest_limit_above(const CgroupSource& source, const std::string& cgroup) {
    Bytes tightest = Bytes::unlimited();
    for (const std::string& ancestor : ancestors_of(cgroup)) {
        if (ancestor == "/") break; // The root has no limit.
        auto limit = read_limit(source, ancestor);
        if (!limit) return limit;
        tightest = std::min(tightest, *limit);
    }
    return tightest;
}

// Not the job's usage less this step's: that would count what steps left behind when they ended.
Reading<Bytes> held_by_other_steps(const CgroupSource& source, const StepCgroups& cgroups) {
    Bytes total;
    for (const std::string& step : source.children(cgroups.job)) {
        if (step == cgroups.step) continue;
        const auto stat = read_stat(source, step);
        if (!stat && stat.failure().error != ENOENT) return stat.failure();
        if (stat) total = total + stat->anonymous;
    }
    return total;
}

} // namespace

StepMemory read_step_memory(const CgroupSource& source, const StepCgroups& cgroups) {
    return {read_memory(source, cgroups.tasks), read_memory(source, cgroups.job), held_by_other_steps(source, cgroups),
            tightest_limit_above(source, cgroups.job)};
}

CgroupReader::CgroupReader(const Reading<std::string>& membership, const Reading<std::string>& mountinfo) {
    const auto step = find_step(membership, mountinfo);
    paths_ = step ? Reading<StepCgroups>(step->cgroups) : step.failure();
    if (step) source_ = std::make_unique<CgroupSource>(step->cgroups.version, step->mount);
    if (step) membership_ = *membership;
    const auto limit = paths_.failure().error == ENOTSUP ? Reading<Bytes>(Bytes::unlimited()) : paths_.failure();
    without_cgroups_.job.limit = without_cgroups_.step.limit = limit;
    without_cgroups_.step.peak = paths_.failure();
}

std::vector<std::string> CgroupReader::steps() const {
    std::vector<std::string> names = paths_ ? source_->children(paths_->job) : std::vector<std::string>();
    for (std::string& name : names) name.erase(0, name.rfind('_') + 1);
    return names;
}

bool CgroupReader::batch_step_is_here() const {
    return paths_ && ::access((job_directory() + "step_batch").c_str(), F_OK) == 0;
}

bool CgroupReader::is_frozen() const {
    constexpr std::string_view v1_label = ":freezer:";
    std::string_view rest = membership_;
    if (!contains(rest, v1_label))
        return paths_ && read_counter(*source_, paths_->tasks, "cgroup.events", "frozen").optional() == 1U;
    rest.remove_prefix(rest.find(v1_label) + v1_label.size());
    const Membership member = {CgroupVersion::v1, std::string(take_until(rest, '\n'))};
    const auto mount = find_mount(read_file("/proc/self/mountinfo").optional().value_or(""), member, "freezer");
    if (!mount) return false;
    return starts_with(CgroupSource(member.version, *mount).read(member.path, "freezer.state").optional().value_or(""),
                       "FR");
}

std::pair<Bytes, Bytes> CgroupReader::limits_in_force() const {
    const auto of = [this](const std::string& cgroup) {
        return std::min(read_limit(*source_, cgroup).optional().value_or(Bytes::unlimited()),
                        read_throttle(*source_, cgroup).optional().value_or(Bytes::unlimited()));
    };
    return {of(paths_->tasks), of(paths_->job)};
}

Bytes CgroupReader::least_limit() const {
    const auto [step, job] = limits_in_force();
    return std::min(step, job);
}

StepMemory CgroupReader::read_limits() const {
    if (!paths_) return without_cgroups_;
    StepMemory memory;
    memory.step.limit = read_limit(*source_, paths_->tasks);
    memory.step.throttle = read_throttle(*source_, paths_->tasks);
    memory.job.limit = read_limit(*source_, paths_->job);
    memory.job.swap_limit = read_swap_limit(*source_, paths_->job, memory.job.limit);
    return memory;
}

StepMemory CgroupReader::read_all() const {
    return paths_ ? read_step_memory(*source_, *paths_) : without_cgroups_;
}

} // namespace oomwhy
