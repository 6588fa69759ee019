#pragma once

#include "step/effects.h"
#include "step/findings.h"

namespace oomwhy {

// Prints a step's reports: each in one write, once the controller's figures have come or are overdue.
class Reporter {
public:
    Reporter(const Step& step, Effects& effects, Findings& findings)
        : step_(step), effects_(effects), findings_(findings) {}

    // True if the job's record may have to change. A report then waits for `print_waiting`.
    bool add(const Findings::Found& found, bool user_has_terminal, Time now);
    // Also corrects what could not wait. `speaks_for_step` is false where another node does.
    void print_waiting(std::optional<bool> speaks_for_step);
    void print_by(Time latest);
    void print_overdue(Time now);

    // A job that may be retried has to wait for the controller anyway.
    Time longest_wait() const { return Time(step_.may_retry() ? 8000 : 3000); }
    bool has_printed() const { return !printed_.empty(); }
    const Timer& timer() const { return timer_; }

private:
    struct Printed {
        std::optional<Bytes> next_size;
        bool is_brief = false;
    };

    void print(const Incident& incident, std::optional<bool> speaks_for_step);

    const Step& step_;
    Effects& effects_;
    Findings& findings_;
    std::vector<Printed> printed_; // The first of the findings that get a report.
    Timer timer_;
    TokenBucket terminal_lines_{5, Time(5000)};
};

} // namespace oomwhy
