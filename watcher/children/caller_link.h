#pragma once

#include "calls/calls.h"
#include "children/child.h"

namespace oomwhy {

// The watcher's end of the socket to oomwhy-call, which it starts when there is something to ask.
class CallerLink {
public:
    // `program` is a descriptor, so that it is of this release even after an upgrade.
    CallerLink(const Step& step, Reading<Descriptor> program) : step_(step), program_(std::move(program)) {}

    void send(Call call);
    void abandon();
    // `take_answer` has one, or lets an idle process go, when this is ready or the timer is due.
    int descriptor() const { return process_.descriptor(); }
    const Timer& timer() const { return timer_; }
    std::optional<Answer> take_answer(bool is_ready, Time now);

private:
    const Step& step_;
    Reading<Descriptor> program_;
    Child process_;
    std::optional<Failure> failure_; // The answer to the call that is under way, if no other comes.
    Timer timer_;
};

} // namespace oomwhy
