#include "jobs/verdict.h"

#include "base/text.h"
#include "jobs/run_shape.h"

#include <algorithm>

namespace oomwhy {
namespace {

template <typename Value> bool is_among(const std::optional<Value>& value, std::initializer_list<Value> values) {
    return std::find(values.begin(), values.end(), value) != values.end();
}

// Slurm itself ends such a run with SIGKILL, or someone had it do so.
bool explains_sigkill(const Job& job) {
    using State = RunState;
    return job.hit_run() != nullptr ||
           is_among<State>(job.last().state, {State::timeout, State::cancelled, State::preempted, State::node_fail,
                                              State::deadline, State::requeued});
}

// A kill outranks text, and text explains no run that succeeded: programs catch such errors and go on.
std::optional<Code> code_by_output(const Job& job) {
    const Run& run = job.last();
    const bool has_failed = has_ended(run.state) && run.state != RunState::completed && !run.was_hit();
    std::optional<Code> best;
    for (const JobOutput& output : job.outputs) {
        const auto code = output.of_last_run.main_code();
        // Another's line of a kill can be about anything, as when a script prints the kernel's log.
        if (output.of_last_run.has_kill() && (code != Code::oom_killed || has_failed)) return code;
        if (has_failed && code && (!best || best == Code::sigkill)) best = code;
    }
    return best == Code::sigkill && explains_sigkill(job) ? std::nullopt : best;
}

// The largest, since each kill has a report. Those of earlier runs advise no more than the last run had.
std::optional<MemoryRequest> request_by_output(const Job& job) {
    std::optional<MemoryRequest> largest;
    for (const JobOutput& output : job.outputs) {
        for (const LoggedReport& report : output.of_last_run.reports) {
            const auto& request = report.request;
            if (request && (!largest || request->size > largest->size) &&
                request->size > RunShape(job, job.last()).had(request->per))
                largest = request;
        }
    }
    return largest;
}

std::optional<MemoryRequest> asked_by(const Job& job) {
    if (const auto& own = job.size_keys.requested) return MemoryRequest{own->per, {}}; // oomwhy may have set the size.
    if (job.command) {
        if (const auto typed = memory_request_in(job.command->line.options)) return typed;
        const auto& script = job.command->script_options;
        if (const auto typed = script ? memory_request_in(*script) : std::nullopt) return typed;
    }
    if (const Run* hit = job.hit_run(); hit != nullptr && hit->advised)
        return MemoryRequest{hit->incident()->advice.replaces_per_cpu ? MemoryRequest::Per::cpu : hit->advised->per,
                             {}};
    return request_in_req_mem(job.last().requested_memory);
}

} // namespace

void conclude(Job& job) {
    for (Run& run : job.runs) {
        run.code = run.was_hit() ? std::optional(run.record ? code_of(run.record->cause().value()) : Code::undetermined)
                                 : std::nullopt;
        run.advised = run.record ? run.incident()->job_request() : std::nullopt;
    }
    job.asked = asked_by(job);
    if (job.outputs.empty()) return;
    Run& last = job.runs.back();
    if (const auto code = code_by_output(job); code && !last.record) last.code = code;
    if (last.was_short() && !last.advised) last.advised = request_by_output(job);
    if (!job.asked && last.advised) job.asked = MemoryRequest{last.advised->per, {}};
    const auto has_waited = [](const JobOutput& output) { return output.of_last_run.waiting_step.has_value(); };
    if (std::any_of(job.outputs.begin(), job.outputs.end(), has_waited)) job.blocking_step = find_greedy_step(last);
}

std::optional<BlockingStep> find_greedy_step(const Run& run) {
    const std::uint64_t cpus = tres_count(run.alloc_tres, "cpu").value_or(0);
    const auto is_sruns = [](const StepRow& step) { return parse_integer(step.name).has_value(); };
    const auto steps = static_cast<std::uint64_t>(std::count_if(run.steps.begin(), run.steps.end(), is_sruns));
    for (const StepRow& step : run.steps) {
        if (is_sruns(step) && step.memory && step.memory == run.memory() && step.cpus && *step.cpus * 2 <= cpus)
            return BlockingStep{step.name, std::clamp<std::uint64_t>(steps, 2, cpus / *step.cpus)};
    }
    return std::nullopt;
}

bool calls_for_more(const Run& run) {
    if (run.advised || is_among(run.code, {Code::undetermined, Code::over_memory_kill})) return true;
    if (!is_among(run.code, {Code::job_limit, Code::stalled, Code::near_limit})) return false;
    if (!run.record) return true;
    // A record in a full comment has lost its last keys. MaxMemPerCPU is no ceiling, since Slurm adds CPUs.
    const Advice& advice = run.incident()->advice;
    const bool has_ceiling = advice.ceiling && advice.ceiling->source != RequestLimit::Source::max_mem_per_cpu;
    return !has_ceiling && !advice.has_whole_node && !is_at_step_limit(run.incident()->finding) &&
           advice.hint != Hint::tell_administrators && advice.hint != Hint::limit_was_lowered;
}

const LoggedReport* retry_refusal(const Job& job) {
    for (const JobOutput& output : job.outputs) {
        const std::vector<LoggedReport>& reports = output.of_last_run.reports;
        const auto last = std::find_if(reports.rbegin(), reports.rend(), [](const LoggedReport& report) {
            return is_among(report.code, {Code::not_retried, Code::retried});
        });
        if (last != reports.rend() && last->code == Code::not_retried && !job.was_hit_only_earlier()) return &*last;
    }
    return nullptr;
}

LogContext log_context(const Job& job) {
    const Run& run = job.last();
    const bool has_report = std::any_of(job.outputs.begin(), job.outputs.end(),
                                        [](const JobOutput& output) { return output.of_last_run.has_kill_report(); });
    LogContext context;
    context.allocation = run.memory_per_node();
    context.succeeded = run.state == RunState::completed;
    context.kill_is_explained = run.had_kill() || has_report;
    context.state_explains_sigkill = explains_sigkill(job);
    context.largest_node = job.measurement.largest_node;
    if (job.measurement.is_peak) context.most_used = RunShape(job, run).max_rss(MemoryRequest::Per::node);
    return context;
}

} // namespace oomwhy
