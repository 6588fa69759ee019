#pragma once

#include "report/event.h"
#include "step.h"

namespace oomwhy {

// The three places that text goes to: the user's stderr, slurmd's log and the event log.
class Output {
public:
    Output(const Step& step, Slurm& slurm) : step_(step), slurm_(slurm) {}

    // To the user and slurmd's log, in one write. While the user's stderr is full, that copy waits.
    void say(const std::string& text);
    void log(const std::string& text) const { slurm_.log(text); }
    void record(const Event& event) const;
    bool user_has_terminal() const;

    // To poll while text waits; otherwise -1.
    int blocked_descriptor() const { return waiting_.empty() ? -1 : slurm_.user_descriptor(); }
    void write_waiting();

private:
    bool user_is_ready() const;

    const Step& step_;
    Slurm& slurm_;
    std::vector<std::string> waiting_;
};

} // namespace oomwhy
