#pragma once

#include "deliver/closing_lines.h"
#include "deliver/limit_audit.h"
#include "deliver/reporter.h"
#include "deliver/retrier.h"
#include "watch/durations.h"

namespace oomwhy {

// Hands each finding and each answer of the controller to the part that needs it. Pacing says when.
// What returns a bool returns whether the controller is needed, unless it says otherwise.
class Delivery {
public:
    Delivery(const Step& step, Slurm& slurm, ControllerThread& controller, const StepMemory& limits_at_start);

    bool start();
    bool job_has_restarted(Time now);
    Reporter::Need add(const Finding& finding, const StepMemory& memory,
                       const std::function<bool()>& may_tell_terminal);
    void print_reports();
    bool close(const StepEnd& end);
    void finish();

    void ask_controller(Bytes room);
    // True for the answer to that, and false for the end of what `use_answer` began.
    bool take_reply(ControllerThread::Reply reply);
    // True if it has begun a change.
    bool use_answer(Time now);

    // The node's figures, with the controller's if they have come.
    const Allocation& allocation() const { return allocation_; }
    bool audits_when_healthy() const { return audit_.covers_healthy_step(); }
    int blocked_descriptor() const { return output_.blocked_descriptor(); }
    void write_blocked_output() { output_.write_waiting(); }

private:
    enum class Purpose { none, job_record, comment, retry };

    CommentChange deal_with_earlier_run(Time now);
    void log_comment_failure(const Failure& failure) const;
    void audit_waiting_limits();

    const Step& step_;
    ControllerThread& controller_;
    Output output_;
    Allocation allocation_;
    LimitAudit audit_;
    Reporter reporter_;
    ClosingLines closing_lines_;
    Retrier retrier_;

    Purpose asked_for_ = Purpose::none;
    bool is_calling_ = false;
    bool last_look_up_failed_ = false;
    bool is_closed_ = false;
    std::vector<StepMemory> to_audit_; // Once the controller has answered.
    std::optional<Time> restarted_at_; // While an earlier run's record may be in the comment.
    bool has_announced_restart_ = false;
};

} // namespace oomwhy
