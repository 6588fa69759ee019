#include "counters.h"

#include "base/escape.h"
#include "base/format.h"
#include "cgroup/libcgroup_source.h"

namespace oomwhy {
namespace {

using Count = Reading<std::uint64_t>;

struct LimitCounters {
    Reading<Bytes> limit;
    // On v2, whether it ran out. v1 keeps no count, so there it is whether its peak is at the limit.
    Reading<bool> was_reached;
};

Count count_ooms(const CgroupSource& source, const std::string& cgroup) {
    return source.version() == CgroupVersion::v2 ? read_counter(source, cgroup, "memory.events.local", "oom") : Count();
}

LimitCounters read_limit_counters(const CgroupSource& source, const std::string& cgroup, const Count& ooms_before) {
    const Reading<Bytes> limit = read_limit(source, cgroup);
    if (source.version() == CgroupVersion::v2) {
        const Count ooms = excess(count_ooms(source, cgroup), ooms_before);
        return {limit, ooms ? Reading<bool>(*ooms > 0) : ooms.failure()};
    }
    const Reading<Bytes> peak = read_size(source, cgroup, memory_files(source.version()).peak);
    return {limit, peak && limit ? Reading<bool>(*peak >= limit->percent(99)) : (peak ? limit : peak).failure()};
}

} // namespace

StepCounters::StepCounters(const Reading<std::string>& membership, const Reading<std::string>& mountinfo) {
    const auto found = find_step(membership, mountinfo);
    paths_ = found ? Reading<StepCgroups>(found->cgroups) : found.failure();
    if (!found) return;
    mount_ = found->mount;
    const CgroupSource source(paths_->version, mount_);
    kills_ = count_kills(source, paths_->tasks);
    step_ooms_ = count_ooms(source, paths_->tasks);
    job_ooms_ = count_ooms(source, paths_->job);
}

// Not through libcgroup, whose tables alone would take more of a healthy job's memory than all else here.
Reading<std::uint64_t> StepCounters::read_kills() const {
    return paths_ ? excess(count_kills(CgroupSource(paths_->version, mount_), paths_->tasks), kills_)
                  : paths_.failure();
}

CountedKills StepCounters::read_cause(std::uint64_t kills) const {
    using Limit = CountedKills::Limit;
    const auto source = open_with_libcgroup(paths_->version, mount_);
    const LimitCounters step = read_limit_counters(*source, paths_->tasks, step_ooms_);
    const LimitCounters job = read_limit_counters(*source, paths_->job, job_ooms_);
    const auto is_reached = [](const LimitCounters& one) { return one.limit && one.was_reached.optional() == true; };
    const bool step_has_own_limit = step.limit && job.limit && *step.limit < *job.limit;
    const bool at_step = step_has_own_limit && is_reached(step);
    const bool at_job = is_reached(job) || (!step_has_own_limit && job.limit && is_reached(step));
    const Limit reached = at_step == at_job ? Limit::unknown : at_step ? Limit::of_step : Limit::of_job;
    return {kills, reached, paths_->version == CgroupVersion::v2, step.limit, job.limit};
}

std::string report_without_watcher(const StepIdentity& where, const CountedKills& kills) {
    const char* probably = kills.is_certain ? "" : "probably ";
    const std::string what =
        kills.reached == CountedKills::Limit::unknown
            ? format("job {} lost a process, and the evidence does not show why [undetermined]", where.job)
        : kills.reached == CountedKills::Limit::of_step
            ? format("step {} of job {} {}reached its own {} memory limit [step-limit]", where.step, where.job,
                     probably, exact_size(*kills.step_limit))
            : format("job {} {}reached its {} memory limit [job-limit]", where.job, probably,
                     exact_size(*kills.job_limit));
    const std::string limit = !kills.job_limit ? "unread: " + printable(kills.job_limit.failure().text(), 200)
                              : kills.job_limit->is_unlimited() ? "not set"
                                                                : exact_size(*kills.job_limit);
    return format("oomwhy: out of memory on {}: {}\n"
                  "oomwhy:   killed:  {} of step {}.{}\n"
                  "oomwhy:   limit:   the job's is {}\n"
                  "oomwhy:   note:    oomwhy's watcher did not report on this node, so no more is known",
                  printable(where.node), what, kills.count == 1 ? "a process" : "processes", where.job, where.step,
                  limit);
}

} // namespace oomwhy
