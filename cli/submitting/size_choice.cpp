#include "submitting/size_choice.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "policy/input_sizing.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

// The earlier runs of the job's own layout, in its own option.
class Chooser {
public:
    explicit Chooser(const SizeQuestion& question) : question_(question), own_(question.own.size) {
        for (const PastRun& run : question.runs) {
            // Tasks that were spread over more nodes needed less of each.
            const bool is_alike = run.nodes == question.layout.nodes || question.own.per != MemoryRequest::Per::node;
            if (run.layout != question.layout.text() || !is_alike) continue;
            runs_.push_back(&run);
            if (const auto& evidence = run.evidence.at(option())) evidence_.push_back(*evidence);
        }
    }

    SizeChoice choose(const CeilingFinder& find_ceiling) const {
        const SizeEvidence evidence(question_.own.per, evidence_);
        const std::vector<NextSize> next = evidence.next_sizes(question_.inputs);
        if (next.empty()) return {std::vector(question_.inputs.size(), own_), reason_for_no_evidence()};
        const auto held = reason_to_hold();
        const Bytes by_name = evidence.next_size().value().request.size;
        const bool may_raise = shows_too_little();
        std::vector<Bytes> sizes;
        for (const NextSize& one : next) {
            Bytes size = std::max(size_within_guess(one.sizing, by_name, own_), question_.floor);
            const bool is_by_line = one.sizing.follows_line();
            if (size > own_ ? !may_raise && !is_by_line : held.has_value()) size = own_;
            sizes.push_back(size);
        }
        const auto by_size = [](const NextSize& a, const NextSize& b) { return a.request.size < b.request.size; };
        const NextSize& largest = *std::max_element(next.begin(), next.end(), by_size);
        std::string reason = reason_for(largest);
        const Bytes wanted = *std::max_element(sizes.begin(), sizes.end());
        if (held && wanted == own_ && largest.request.size < own_) {
            reason = format("{} may do, but {}", slurm_size(largest.request.size), *held);
        } else if (largest.request.size < question_.floor) {
            reason += "; the site may not allow less";
        }
        if (wanted <= own_) return {sizes, reason};
        const Bytes ceiling = std::max(find_ceiling(wanted, proven()), own_);
        for (Bytes& size : sizes) size = std::min(size, ceiling);
        return {sizes, wanted > ceiling ? format("{}; the site may not allow {}", reason, slurm_size(wanted)) : reason};
    }

private:
    std::size_t option() const { return static_cast<std::size_t>(question_.own.per); }
    std::string group() const { return in_quotes(question_.group_name); }

    Bytes proven() const {
        Bytes most;
        for (const PastRun* run : runs_) {
            if (run->partition == question_.partitions) most = std::max(most, run->had[option()].value_or(Bytes()));
        }
        return most;
    }

    // A margin alone is no reason to ask for more than the owner has.
    bool shows_too_little() const {
        return std::any_of(evidence_.begin(), evidence_.end(), [this](const RunEvidence& one) {
            const RunNeed& need = one.need;
            return need.kind == RunNeed::Kind::killed ? need.had >= own_
                                                      : need.is_recorded_peak() && need.size > own_.percent(90);
        });
    }

    // A program can fail for want of memory in ways that leave no record.
    const PastRun* last_if_failed_with_less(bool of_sample) const {
        const auto last = std::find_if(runs_.rbegin(), runs_.rend(), [&](const PastRun* run) {
            return (run->has_completed || run->has_failed) && (!of_sample || run->sample == question_.sample);
        });
        return last != runs_.rend() && (*last)->has_failed && (*last)->had[option()] < own_ ? *last : nullptr;
    }

    std::optional<std::string> reason_to_hold() const {
        const auto any_run = [this](auto test) { return std::any_of(runs_.begin(), runs_.end(), test); };
        if (question_.reason_not_to_lower) return question_.reason_not_to_lower;
        if (any_run([](const PastRun* run) { return run->has_smaller_step; }))
            return "a step of it has only a part of the memory";
        for (const bool of_sample : {true, false}) {
            if (const PastRun* failed = last_if_failed_with_less(of_sample))
                return format("job {} has failed with less", failed->shown_id);
        }
        const auto lowered_at = question_.sample_lowered_at;
        if (lowered_at && !any_run([&](const PastRun* run) {
                return run->sample == question_.sample && run->has_completed && run->end >= *lowered_at;
            }))
            return "it has been tried with less, and has not completed";
        const auto last_known = std::find_if(runs_.rbegin(), runs_.rend(),
                                             [](const PastRun* run) { return run->site_allows_retry.has_value(); });
        if (question_.needs_proof_of_retry && (last_known == runs_.rend() || (*last_known)->site_allows_retry == false))
            return "no run has shown that this site would retry it";
        return std::nullopt;
    }

    std::string reason_for_no_evidence() const {
        if (question_.runs.empty()) return format("no earlier run of {} is known", group());
        if (runs_.empty()) return format("the earlier runs of {} had other CPUs, nodes or GPUs", group());
        const bool has_completed = std::any_of(runs_.begin(), runs_.end(), std::mem_fn(&PastRun::has_completed));
        return format("no run of {} has {}", group(), has_completed ? "a known peak" : "completed");
    }

    std::string reason_for(const NextSize& next) const {
        const RunNeed& need = next.deciding.need;
        const std::string runs = format("{} of {}", count_phrase(next.sizing.runs, "run"), group());
        const auto input = *std::max_element(question_.inputs.begin(), question_.inputs.end());
        const std::string its_input =
            format("{} of {}", question_.inputs.size() > 1 ? "inputs" : "an input",
                   (question_.inputs.size() > 1 ? "up to " : "") + input_phrase(input.value_or(Bytes())));
        if (next.sizing.input == Sizing::Input::guessed) return format("it has {}, larger than in {}", its_input, runs);
        if (next.sizing.follows_line())
            return format("the peaks of {} follow their input, and it has {}", runs, its_input);
        const std::string each = question_.own.per == MemoryRequest::Per::node  ? ""
                                 : question_.own.per == MemoryRequest::Per::cpu ? " a CPU"
                                                                                : " a GPU";
        const std::string job = format("job {} of {}", next.deciding.id.text(), group());
        if (need.kind == RunNeed::Kind::killed)
            return need.had ? format("{}{} was too little for {}", slurm_size(*need.had), each, job)
                            : job + " needed more";
        if (need.kind == RunNeed::Kind::enough) return format("the peak of {} is not known", job);
        const char* verb = need.is_recorded_peak() ? "peaked at" : "used, by Slurm's figures,";
        const char* how = next.sizing.runs == 1 ? "" : "up to ";
        return format("{} {} {}{}{}{}", runs, verb, how,
                      rounded_size(std::min(need.size, need.had.value_or(need.size))), each,
                      next.sizing.runs >= runs_for_each_outlier ? ", but for the largest 2%" : "");
    }

    const SizeQuestion& question_;
    Bytes own_;
    std::vector<const PastRun*> runs_;
    std::vector<RunEvidence> evidence_;
};

} // namespace

SizeChoice choose_size(const SizeQuestion& question, const CeilingFinder& find_ceiling) {
    return Chooser(question).choose(find_ceiling);
}

std::map<Bytes, Indices> classes_of_tasks(const Indices& tasks, const std::vector<Bytes>& sizes, std::size_t most) {
    std::map<Bytes, Indices> classes;
    auto size = sizes.begin();
    for (const std::uint32_t task : tasks) classes[*size++].insert(task);
    // The class that loses least joins the next.
    const auto loss = [](auto one) { return (std::next(one)->first - one->first) * one->second.size(); };
    while (classes.size() > most) {
        auto cheapest = classes.begin();
        for (auto one = cheapest; std::next(one) != classes.end(); ++one)
            cheapest = loss(one) < loss(cheapest) ? one : cheapest;
        std::next(cheapest)->second.merge(cheapest->second);
        classes.erase(cheapest);
    }
    return classes;
}

} // namespace oomwhy
