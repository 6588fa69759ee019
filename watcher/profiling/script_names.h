#pragma once

#include "children/child.h"
#include "model/incident.h"

#include <map>

namespace oomwhy {

// Learns the scripts of a step's largest interpreters while they live, so that a report can name its victim's. They are
// arguments, and so for the job's owner alone.
class ScriptNames {
public:
    explicit ScriptNames(const Step& step) : step_(step) {}
    ScriptNames(const ScriptNames&) = delete;
    ScriptNames& operator=(const ScriptNames&) = delete;
    ~ScriptNames() { reader_.kill(); }

    // It starts a child only for an interpreter that is new among them.
    void follow(const std::vector<pid_t>& largest, Time now);
    // "python3 train.py", or the kernel's name if no more is known.
    std::string name_of(const Victim& victim);

private:
    using Names = std::map<pid_t, std::string>;

    void take_answer();

    const Step& step_;
    Names names_;
    Child reader_;
    TokenBucket readers_{4, Time(10'000)};
};

} // namespace oomwhy
