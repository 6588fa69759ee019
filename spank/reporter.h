#pragma once

#include "controller_link.h"
#include "report/event.h"

#include <set>

namespace oomwhy {

// Decides who hears what, and how often: the user, slurmd's log, the job's comment and the event log.
class Reporter {
public:
    using Clock = ControllerLink::Clock;

    Reporter(const Step& step, std::shared_ptr<Slurm> slurm);

    void set_limits_at_start(LimitsAtStart limits) { limits_at_start_ = std::move(limits); }
    // The node's figures, with the controller's if they have come.
    Allocation allocation() const;

    // `may_call` is asked after the first line is out. If it says no, the comment waits for `send_comment`.
    void report(const Incident& incident, const StepMemory& memory, const std::function<bool()>& may_call);
    bool has_unsent_comment() const { return unsent_.has_value(); }
    void send_comment();
    void remove_record_of_earlier_run();

    bool audits_when_healthy() const;
    void ask_for_allocation_if_needed();
    void audit(const StepMemory& memory);

    void task_exited(std::uint32_t rank, int wait_status);
    // The closing lines, and a last chance for the comment.
    void close(const std::optional<CgroupMemory>& step_memory, Clock::time_point deadline);

    void log(const std::string& text) { slurm_->log(text); }

private:
    void count(const Incident& incident);
    void report_further_kill(const Incident& incident);
    void wait_for_turn() const;
    ControllerLink::Edit comment_edit(const Incident& incident, const StepMemory& memory) const;
    void log_audit(bool of_step, const Audit& audit);
    void say(const std::string& text);
    void record(Event event);

    const Step& step_;
    std::shared_ptr<Slurm> slurm_;
    ControllerLink controller_;
    LimitsAtStart limits_at_start_;

    std::set<Cause> reported_;
    std::optional<ControllerLink::Edit> unsent_;
    std::optional<ControllerLink::Edit> sent_;
    std::set<std::string> audits_logged_;

    std::uint64_t killed_ = 0;
    bool killed_is_exact_ = true;
    std::set<std::uint32_t> tasks_hit_;
    bool unknown_task_hit_ = false;
    bool any_task_failed_ = false;
    std::optional<std::uint32_t> hit_task_that_succeeded_;
    bool noted_low_ulimit_ = false;
    Clock::time_point terminal_debt_;
};

} // namespace oomwhy
