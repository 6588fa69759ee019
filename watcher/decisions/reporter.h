#pragma once

#include "decisions/effects.h"
#include "decisions/job_lookup.h"

namespace oomwhy {

// Prints a step's reports: each in one write, once the controller's figures have come or are overdue.
class Reporter {
public:
    Reporter(const Step& step, Effects& effects, StepIncidents& incidents)
        : step_(step), effects_(effects), incidents_(incidents) {}

    // True if the job's record may have to change. A report then waits for `print_waiting`.
    bool add(const RawIncident& raw, bool user_has_terminal, Time now);
    // Also corrects what could not wait.
    void print_waiting(Speaker speaker);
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

    void print(const Incident& incident, const std::string& victim_program, Speaker speaker);

    const Step& step_;
    Effects& effects_;
    StepIncidents& incidents_;
    std::vector<Printed> printed_;             // The first of the incidents that get a report.
    std::vector<std::string> victim_programs_; // One for each that gets a report.
    Timer timer_;
    TokenBucket terminal_lines_{5, Time(5000)};
};

} // namespace oomwhy
