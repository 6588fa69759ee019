#include "reporter.h"

#include "event_log.h"
#include "report/message.h"
#include "report/notes.h"
#include "report/record.h"

#include <cmath>
#include <thread>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;

constexpr auto lookup_patience = 2s;
constexpr std::uint32_t most_nodes_of_narrow_step = 8;
constexpr auto longest_turn = 2500ms;
// A terminal gets a burst of five further kills, then one every five seconds.
constexpr auto terminal_interval = 5s;
constexpr auto terminal_burst = 5 * terminal_interval;

} // namespace

Reporter::Reporter(const Step& step, std::shared_ptr<Slurm> slurm)
    : step_(step), slurm_(slurm), controller_(std::move(slurm)) {}

Allocation Reporter::allocation() const {
    Allocation allocation = step_.allocation;
    allocation.controller = controller_.job();
    return allocation;
}

void Reporter::say(const std::string& text) {
    if (text.empty()) return;
    step_.settings.report == ReportMode::off ? slurm_->log(text) : slurm_->tell_user(text);
}

void Reporter::record(Event event) {
    if (step_.settings.log_path.empty()) return;
    event.time = std::time(nullptr);
    event.where = step_.where;
    if (const auto failure = append_to_event_log(step_.settings.log_path, to_json_line(event))) {
        slurm_->log("oomwhy: an event was not logged: " + failure->text());
    }
}

void Reporter::count(const Incident& incident) {
    killed_ += incident.processes.value_or(1);
    killed_is_exact_ = killed_is_exact_ && incident.processes;
    if (incident.task) tasks_hit_.insert(*incident.task);
    unknown_task_hit_ = unknown_task_hit_ || !incident.task;
}

void Reporter::report_further_kill(const Incident& incident) {
    const auto now = Clock::now();
    const auto debt = std::max(terminal_debt_, now) + terminal_interval;
    const bool tell = slurm_->user_has_terminal() && debt <= now + terminal_burst;
    if (tell) terminal_debt_ = debt;
    tell ? say(further_kill_note(incident)) : slurm_->log(further_kill_note(incident));
}

// Node i waits in proportion to log(1 + i): a few go early, and the many that follow find their record.
void Reporter::wait_for_turn() const {
    std::this_thread::sleep_for(longest_turn * (std::log1p(step_.node_index) / std::log(step_.node_count)));
}

ControllerLink::Edit Reporter::comment_edit(const Incident& incident, const StepMemory& memory) const {
    if (step_.settings.comment == CommentMode::off) return {};
    return [incident, memory, start = limits_at_start_, allocation = step_.allocation,
            mode = step_.settings.comment](const JobRecord& job) mutable {
        allocation.controller = job;
        const Advice advice = advise(incident, memory, start, allocation);
        return add_record(job.comment, to_record(incident, advice, job.restarts), mode);
    };
}

void Reporter::report(const Incident& incident, const StepMemory& memory, const std::function<bool()>& may_call) {
    const Cause cause = incident.verdict.cause;
    const bool is_kill = cause != Cause::stalled;
    const bool decides_comment = killed_ == 0;
    if (is_kill) count(incident);
    if (!reported_.insert(cause).second) return report_further_kill(incident);

    const bool is_narrow = step_.node_count <= most_nodes_of_narrow_step;
    const std::string details = findings(incident);
    say(is_narrow && !details.empty() ? headline(incident) + '\n' + details : headline(incident));

    Allocation known = allocation();
    bool another_node_spoke = false;
    if (decides_comment) {
        unsent_ = comment_edit(incident, memory);
        if (may_call()) {
            if (!is_narrow) wait_for_turn();
            send_comment();
            if (auto answer = controller_.job(Clock::now() + lookup_patience); answer || !known.controller)
                known.controller = answer;
            // With no answer, the first node speaks for all.
            const auto& job = known.controller;
            another_node_spoke = !is_narrow && (job ? record_stands(parse_comment(job->comment), cause, job->restarts)
                                                    : step_.node_index != 0);
        }
    }

    const Advice advice = advise(incident, memory, limits_at_start_, known);
    const std::string ending = conclusions(incident, advice, step_.settings.help_url);
    const std::string rest = is_narrow || details.empty() ? ending : details + '\n' + ending;
    another_node_spoke ? slurm_->log(rest) : say(rest);
    record({is_kill ? EventKind::kill : EventKind::stall,
            {},
            {},
            full_report(incident, advice, step_.settings.help_url),
            incident,
            advice.job,
            incident.processes});
    audit(memory);
}

void Reporter::send_comment() {
    if (!unsent_) return;
    sent_ = std::exchange(unsent_, std::nullopt);
    controller_.exchange(*sent_);
}

void Reporter::remove_record_of_earlier_run() {
    if (step_.settings.comment == CommentMode::off || sent_) return;
    controller_.exchange([](const JobRecord& job) { return remove_earlier_run(job.comment, job.restarts); });
}

bool Reporter::audits_when_healthy() const {
    return step_.settings.audit != AuditMode::off && (step_.where.step == "batch" || step_.where.step == "0");
}

void Reporter::ask_for_allocation_if_needed() {
    const bool needed = step_.settings.audit == AuditMode::always || !step_.allocation.release.tells_node_its_share();
    if (!needed || step_.node_index != 0) return;
    controller_.exchange();
    controller_.job(Clock::now() + lookup_patience);
}

void Reporter::log_audit(bool of_step, const Audit& audit) {
    const auto note = audit_note(step_.where, of_step, audit);
    const std::string finding =
        std::to_string(audit.limit.value_or(Bytes()).count()).append(audit_names.of(audit.result));
    if (!note || !audits_logged_.insert(finding).second) return;
    slurm_->log(*note);
    if (audit.result == AuditResult::mismatch) record({EventKind::limit_mismatch, {}, {}, *note, {}, audit});
}

void Reporter::audit(const StepMemory& memory) {
    const Allocation known = allocation();
    const bool is_left_to_first_node =
        !known.release.tells_node_its_share() && step_.node_index != 0 && !known.controller;
    if (step_.settings.audit == AuditMode::off || is_left_to_first_node) return;
    const Audit job = audit_job(memory.job.limit, limits_at_start_.job, known);
    log_audit(false, job);
    if (const Audit step = audit_step(memory.step.limit, limits_at_start_.step, known);
        step.result == AuditResult::mismatch) {
        log_audit(true, step);
    }
    const auto swap = audit_swap(memory.job, job, known);
    if (swap && swap->excessive && audits_logged_.insert("swap").second) {
        slurm_->log(swap_note(step_.where, *swap));
        record({EventKind::limit_mismatch, {}, {}, swap_note(step_.where, *swap), {}, job});
    }
}

void Reporter::task_exited(std::uint32_t rank, int wait_status) {
    any_task_failed_ = any_task_failed_ || wait_status != 0;
    if (wait_status == 0 && tasks_hit_.count(rank) != 0 && !hit_task_that_succeeded_) hit_task_that_succeeded_ = rank;

    const Reading<Bytes>& allocated = step_.allocation.step;
    if (killed_ > 0 || noted_low_ulimit_ || !is_low_ulimit(wait_status, step_.address_space, allocated)) return;
    noted_low_ulimit_ = true;
    const std::string note = low_ulimit_note(step_.where, *step_.address_space, *allocated);
    say(note);
    record({EventKind::low_ulimit, {}, {}, note});
}

void Reporter::close(const std::optional<CgroupMemory>& step_memory, Clock::time_point deadline) {
    if (killed_ > 1) {
        const std::string note = total_note(step_.where, killed_, killed_is_exact_);
        say(note);
        record({EventKind::total, {}, {}, note, {}, {}, killed_is_exact_ ? std::optional(killed_) : std::nullopt});
    }
    const bool has_tasks = step_.where.step != "extern";
    if (hit_task_that_succeeded_ || (has_tasks && unknown_task_hit_ && !any_task_failed_)) {
        say(incomplete_note(step_.where, hit_task_that_succeeded_));
    }
    if (step_memory) say(usage_note(step_.where, *step_memory));

    if (!unsent_ && sent_ && *sent_ && controller_.lookup_failed()) unsent_ = sent_; // The controller may be back.
    send_comment();
    if (!controller_.wait_until_idle(deadline)) slurm_->log("oomwhy: no answer from slurmctld before the step's end");
}

} // namespace oomwhy
