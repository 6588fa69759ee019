#pragma once

#include "decisions/step.h"
#include "model/comment.h"
#include "policy/advice.h"

#include <set>

namespace oomwhy {

struct KillTally {
    std::uint64_t processes = 0;
    bool is_exact = true;
    std::set<std::uint32_t> tasks; // By rank.
    bool has_unknown_task = false;
};

// An incident without its advice, which changes as the controller answers.
struct RawIncident {
    Finding finding;
    StepMemory memory; // Read after it.
    std::time_t time = 0;
    bool ignores_time_limit = false;
    std::string victim_program = {}; // With its script, which only the job's owner is shown.
};

// A step's kills and stalls: which of them get a report, and the one record that they make together.
class StepIncidents {
public:
    struct Outcome {
        bool has_report = false, changes_record = false;
    };

    explicit StepIncidents(const Step& step) : step_(step) {}

    Outcome add(RawIncident raw, Time now, bool user_has_terminal);
    // What the plugin made of the counters, for a kill that was found only once its cgroups had gone.
    void complete_kill(const RawIncident& counted);
    // A report that went out without the time limit keeps its estimate, so that the record gives the same.
    void settle_estimates();
    void set_lost_task(std::uint32_t rank) { lost_task_ = rank; }
    void set_limits_at_start(const StepMemory& limits) { at_start_ = {limits.job.limit, limits.step.limit}; }
    // The controller's answer. A failure does not replace an earlier answer.
    void set_job(const Reading<JobInfo>& job);

    // The node's figures, with the controller's if they have come.
    const Allocation& allocation() const { return allocation_; }
    const StepLimits& limits_at_start() const { return at_start_; }
    const KillTally& kills() const { return kills_; }
    const std::optional<std::uint32_t>& lost_task() const { return lost_task_; }
    bool is_empty() const { return reported_.empty(); }

    // In the order in which they came.
    std::vector<Incident> reported() const;
    // Those, and the one that calls for the most among the rest.
    std::vector<Incident> all() const;
    std::optional<Record> record() const;
    Incident with_advice(const RawIncident& raw) const;
    // A kill that calls for more than any report has advised.
    std::optional<Incident> unreported_cure() const;

private:
    bool deserves_report(const Incident& incident, bool is_in_storm, bool user_has_terminal) const;

    const Step& step_;
    Allocation allocation_ = step_.allocation;
    StepLimits at_start_;
    std::vector<RawIncident> reported_;
    std::optional<RawIncident> neediest_;
    std::optional<Time> last_kill_;
    std::optional<std::uint32_t> lost_task_;
    KillTally kills_;
};

} // namespace oomwhy
