#pragma once

#include "decisions/effects.h"
#include "decisions/step.h"

namespace oomwhy {

// In a few of an array's tasks, once the step has ended: has the tasks that still wait sized by those that have ended.
class ArrayLearner {
public:
    ArrayLearner(const Step& step, Effects& effects) : step_(step), effects_(effects) {}

    void step_was_released(Time now);
    Timer timer() const { return due_; }
    std::optional<Call> next_call(Time now);
    void take(const Answer& answer);

private:
    const Step& step_;
    Effects& effects_;
    Timer due_;
};

} // namespace oomwhy
