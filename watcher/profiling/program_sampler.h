#pragma once

#include "cgroup/memory.h"
#include "model/profile.h"

#include <sys/types.h>

#include <map>

namespace oomwhy {

// "python3 train.py". Reading a process's arguments can wait for as long as that process does: never in the loop.
std::string read_program_name(pid_t pid, const std::string& kernels_name);

// Finds a job's largest programs on this node, as often as a fixed budget of reads allows.
class ProgramSampler {
public:
    ProgramSampler(const CgroupSource& source, std::string job_cgroup) : source_(source), job_(std::move(job_cgroup)) {}

    // `used` is the job's. Empty if the last reading no longer holds, and there is no budget for another.
    std::vector<ProgramUse> sample(Bytes used, Time now);

private:
    struct NamedProcess {
        Bytes address_space; // It changes when another program is run.
        std::string name;
    };

    // Gives what it cost.
    Time::rep read_processes();

    const CgroupSource& source_;
    std::string job_;
    std::map<pid_t, NamedProcess> names_;
    std::vector<ProgramUse> programs_;
    Bytes used_then_;
    Time read_at_{};
    Time debt_until_{}; // When the reads so far will have been paid for.
};

} // namespace oomwhy
