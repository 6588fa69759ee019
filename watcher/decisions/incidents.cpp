#include "decisions/incidents.h"

#include "model/record.h"
#include "policy/merge.h"

#include <algorithm>

namespace oomwhy {
namespace {

// Besides the first of each cause. A terminal's user reads each one as it comes.
constexpr std::size_t most_reports = 4;
constexpr std::size_t most_reports_on_terminal = 12;
constexpr Time storm_gap{2000};

bool is_same_story(const Incident& earlier, const Incident& later, bool is_in_storm) {
    if (cause_of(earlier.finding) != cause_of(later.finding)) return false;
    const auto* first = std::get_if<Kill>(&earlier.finding);
    const auto* next = std::get_if<Kill>(&later.finding);
    if (first == nullptr || next == nullptr) return true;
    if (next->mark && next->mark != first->mark) return false;
    // A small process that dies just after another is that one's consequence.
    if (!next->victim || !first->victim || (is_in_storm && next->victim->held < next->limit.size.value_or(Bytes()) / 2))
        return true;
    const bool shows_reason = first->limit.in_use && next->limit.in_use && !is_in_storm;
    return next->victim->name == first->victim->name && (!shows_reason || earlier.advice.hint == later.advice.hint);
}

void count_kill(KillTally& tally, const Kill& kill) {
    tally.processes += kill.processes.value_or(1);
    tally.is_exact = tally.is_exact && kill.processes;
    if (kill.task) tally.tasks.insert(*kill.task);
    tally.has_unknown_task = tally.has_unknown_task || !kill.task;
}

} // namespace

void StepIncidents::set_job(const Reading<JobInfo>& job) {
    if (job || !allocation_.controller) allocation_.controller = job;
}

Incident StepIncidents::with_advice(const RawIncident& raw) const {
    const auto& job = allocation_.controller;
    const std::chrono::seconds age(job ? std::max<std::time_t>(raw.time - job->start_time, 0) : 0);
    Allocation allocation = allocation_;
    if (job && raw.ignores_time_limit) (*allocation.controller).time_limit.reset();
    Incident incident = {step_.where, raw.finding, advise(raw.finding, raw.memory, at_start_, allocation, age)};
    if (job) { // The step's own figures for these come from the user's environment.
        const auto& ids = job->array_job_and_task;
        incident.where.array_job = ids ? std::optional(ids->first) : std::nullopt;
        incident.where.array_task = ids ? std::optional(ids->second) : std::nullopt;
    }
    return incident;
}

bool StepIncidents::deserves_report(const Incident& incident, bool is_in_storm, bool user_has_terminal) const {
    const auto has_same_cause = [&](const RawIncident& one) {
        return cause_of(one.finding) == cause_of(incident.finding);
    };
    if (std::none_of(reported_.begin(), reported_.end(), has_same_cause)) return true;
    if (step_.is_wide() || reported_.size() >= (user_has_terminal ? most_reports_on_terminal : most_reports))
        return false;
    return std::none_of(reported_.begin(), reported_.end(),
                        [&](const RawIncident& one) { return is_same_story(with_advice(one), incident, is_in_storm); });
}

StepIncidents::Outcome StepIncidents::add(RawIncident raw, Time now, bool user_has_terminal) {
    const bool is_in_storm = last_kill_ && now < *last_kill_ + storm_gap;
    const auto* kill = std::get_if<Kill>(&raw.finding);
    if (kill != nullptr) {
        last_kill_ = now;
        count_kill(kills_, *kill);
    }
    const Incident incident = with_advice(raw);
    const auto before = record();
    const Record after = merge_records(before, {incident});
    // Each node of a wide step would ask again for a larger size, and one has already given its own.
    const bool changes_record =
        !before || (step_.is_wide() ? after.cause() != before->cause() : !are_alike(after, *before));
    const bool has_report = deserves_report(incident, is_in_storm, user_has_terminal);
    if (has_report) {
        reported_.push_back(std::move(raw));
    } else if (changes_record && kill != nullptr) {
        neediest_ = std::move(raw);
    }
    return {has_report, changes_record};
}

void StepIncidents::complete_kill(const RawIncident& counted) {
    const Kill& by_counters = std::get<Kill>(counted.finding);
    for (RawIncident& raw : reported_) {
        auto* kill = std::get_if<Kill>(&raw.finding);
        if (kill == nullptr || raw.memory.job.limit) continue;
        raw.memory = counted.memory;
        const bool is_known = kill->verdict.certain && kill->verdict.cause != Cause::undetermined;
        if (!is_known && by_counters.verdict.cause != Cause::undetermined) kill->verdict = by_counters.verdict;
        if (!kill->limit.size && kill->verdict.cause == by_counters.verdict.cause)
            kill->limit.size = by_counters.limit.size;
    }
}

void StepIncidents::settle_estimates() {
    if (allocation_.controller) return;
    for (RawIncident& raw : reported_) raw.ignores_time_limit = true;
}

std::vector<Incident> StepIncidents::reported() const {
    std::vector<Incident> incidents;
    incidents.reserve(reported_.size());
    for (const RawIncident& raw : reported_) incidents.push_back(with_advice(raw));
    return incidents;
}

std::vector<Incident> StepIncidents::all() const {
    std::vector<Incident> incidents = reported();
    if (neediest_) incidents.push_back(with_advice(*neediest_));
    return incidents;
}

std::optional<Record> StepIncidents::record() const {
    std::optional<Record> merged;
    for (const Incident& incident : all()) merged = merge_records(merged, {incident});
    if (merged) merged->lost_task = lost_task_;
    return merged;
}

std::optional<Incident> StepIncidents::unreported_cure() const {
    if (!neediest_ || step_.is_wide()) return std::nullopt;
    const Incident cure = with_advice(*neediest_);
    const auto covers = [&](const RawIncident& raw) {
        const Advice advice = with_advice(raw).advice;
        return advice.step.has_value() == cure.advice.step.has_value() && advice.next_size >= cure.advice.next_size;
    };
    return std::any_of(reported_.begin(), reported_.end(), covers) ? std::nullopt : std::optional(cure);
}

} // namespace oomwhy
