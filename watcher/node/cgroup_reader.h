#pragma once

#include "decisions/step.h"

namespace oomwhy {

StepMemory read_step_memory(const CgroupSource& source, const StepCgroups& cgroups);

// A step's cgroups, found from one of its tasks. Where it has none, each reading says why.
class CgroupReader {
public:
    // `membership` is the task's /proc/PID/cgroup.
    CgroupReader(const Reading<std::string>& membership, const Reading<std::string>& mountinfo);

    const Reading<StepCgroups>& paths() const { return paths_; }
    // Null where there are no paths.
    const CgroupSource* source() const { return source_.get(); }
    // Empty where there are no paths.
    std::string job_directory() const { return paths_ ? source_->path_of(paths_->job, "") : ""; }
    // The names of the job's steps on this node.
    std::vector<std::string> steps() const;
    bool batch_step_is_here() const;
    // As Slurm suspends a job.
    bool is_frozen() const;

    StepMemory read_limits() const;
    StepMemory read_all() const;
    // The step's and the job's, or where the kernel slows them down if that is lower. One that is unread is unlimited.
    std::pair<Bytes, Bytes> limits_in_force() const;
    Bytes least_limit() const;

private:
    std::unique_ptr<CgroupSource> source_;
    Reading<StepCgroups> paths_;
    std::string membership_;
    StepMemory without_cgroups_;
};

} // namespace oomwhy
