#include "policy/stages.h"

#include "policy/sizing.h"

#include <map>
#include <numeric>

namespace oomwhy {
namespace {

using SampleIterator = std::vector<ProfileSample>::const_iterator;

// A program that is both small and brief, as srun between two steps, is no stage.
constexpr double least_stage_percent = 10;
constexpr Time least_stage_time{10'000};
constexpr int longest_short_stage_percent = 40;
constexpr int least_saving_percent = 20;

SampleIterator first_sample_from(const NodeProfile& node, Time time) {
    return std::partition_point(node.samples.begin(), node.samples.end(),
                                [time](const ProfileSample& sample) { return sample.time < time; });
}

Time last_time_of(const NodeProfile& node) {
    Time last = node.samples.empty() ? Time() : node.samples.back().time;
    for (const ProfileStep& step : node.steps) last = std::max(last, step.end.value_or(step.start));
    if (!node.marks.empty()) last = std::max(last, node.marks.back().time);
    return node.kills.empty() ? last : std::max(last, node.kills.back().time);
}

void add_to_stage(Stage& stage, const ProfileSample& sample) {
    if (sample.need() > stage.peak)
        std::tie(stage.peak, stage.peak_is_between_samples) = std::pair(sample.need(), sample.is_between_samples);
    for (const ProgramUse& program : sample.programs) {
        const bool belongs = stage.kind != Stage::Kind::step || program.step == stage.name;
        if (belongs && (!stage.largest || program.total > stage.largest->total)) stage.largest = program;
    }
}

// False if no sample falls into it.
bool measure_stage(Stage& stage, const NodeProfile& node, std::vector<bool>& is_taken) {
    const auto first = first_sample_from(node, stage.from);
    auto sample = first;
    for (; sample != node.samples.end() && sample->time < stage.to; ++sample) {
        add_to_stage(stage, *sample);
        is_taken[static_cast<std::size_t>(sample - node.samples.begin())] = true;
    }
    return sample != first;
}

bool is_marked(const std::vector<MarkSpan>& marks, Time time) {
    const auto span =
        std::partition_point(marks.begin(), marks.end(), [time](const auto& one) { return one.to <= time; });
    return span != marks.end() && span->from <= time;
}

void add_program_stages(const NodeProfile& node, const std::vector<bool>& is_taken, std::vector<Stage>& stages) {
    const Bytes least = node.peak()->need().percent(least_stage_percent);
    std::optional<Stage> open;
    const auto close = [&] {
        const bool has_peak = open && open->peak == node.peak()->need();
        if (open && (open->largest ? open->peak >= least || open->to - open->from >= least_stage_time : has_peak))
            stages.push_back(*open);
        open.reset();
    };
    for (std::size_t index = 0; index < node.samples.size(); ++index) {
        const ProfileSample& sample = node.samples[index];
        const bool is_named = !sample.programs.empty();
        if (open) open->to = sample.time;
        // A program that is ending has no size of its own, while the job still holds some of its memory.
        const bool is_ending = open && !node.samples[index - 1].programs.empty() && sample.need() >= least &&
                               sample.need() < node.samples[index - 1].need();
        const bool goes_on = open && (is_named ? sample.programs[0].name == open->name
                                               : is_ending || sample.need() >= node.samples[index - 1].need() / 2);
        if (is_taken[index] || !goes_on) close();
        if (is_taken[index] || (!open && !is_named && !sample.is_between_samples)) continue;
        if (!open) {
            open = Stage{Stage::Kind::program, is_named ? sample.programs[0].name : "", node.header.node, sample.time,
                         sample.time};
        }
        add_to_stage(*open, sample);
    }
    close();
}

void sort_by_start(std::vector<Stage>& stages) {
    std::stable_sort(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) { return a.from < b.from; });
}

} // namespace

std::vector<MarkSpan> mark_spans(const std::vector<const NodeProfile*>& nodes) {
    std::vector<MarkSpan> spans;
    std::map<std::string, const NodeProfile*> speakers; // A step's tasks tend to make the same marks on every node.
    for (const NodeProfile* node : nodes) {
        if (node->marks.empty()) continue;
        const Time last = last_time_of(*node) + Time(1);
        std::map<std::string_view, Time> ends;
        for (const ProfileStep& step : node->steps) ends[step.name] = step.end ? *step.end + Time(1) : last;
        for (const ProfileMark& mark : node->marks) {
            if (speakers.emplace(mark.step, node).first->second == node)
                spans.push_back({mark.time, ends.emplace(mark.step, last).first->second, mark.text});
        }
    }
    std::stable_sort(spans.begin(), spans.end(), [](const auto& a, const auto& b) { return a.from < b.from; });
    std::vector<MarkSpan> joined;
    for (MarkSpan& span : spans) {
        MarkSpan* before = joined.empty() || joined.back().to < span.from ? nullptr : &joined.back();
        if (before != nullptr) before->to = before->text == span.text ? std::max(span.to, before->to) : span.from;
        if (span.to > span.from && !span.text.empty() && (before == nullptr || before->text != span.text))
            joined.push_back(std::move(span));
    }
    return joined;
}

std::vector<Stage> stages_on_node(const NodeProfile& node, const std::vector<MarkSpan>& marks) {
    std::vector<Stage> stages;
    if (node.samples.empty()) return stages;
    std::vector<bool> is_taken(node.samples.size());
    for (const MarkSpan& mark : marks) {
        Stage stage = {Stage::Kind::mark, mark.text, node.header.node, mark.from, mark.to};
        if (measure_stage(stage, node, is_taken)) stages.push_back(std::move(stage));
    }
    const Time last = last_time_of(node) + Time(1);
    for (const ProfileStep& step : node.steps) {
        Stage stage = {Stage::Kind::step, step.name, node.header.node, step.start,
                       step.end ? *step.end + Time(1) : last};
        if (step.is_script() || is_marked(marks, (stage.from + stage.to) / 2)) continue;
        const bool has_samples = measure_stage(stage, node, is_taken);
        stage.peak = step.peak.value_or(stage.peak);
        if (has_samples || step.peak) stages.push_back(std::move(stage));
    }
    add_program_stages(node, is_taken, stages);
    sort_by_start(stages);
    return stages;
}

std::vector<Stage> stages_of(const std::vector<NodeProfile>& nodes) {
    std::vector<const NodeProfile*> all;
    all.reserve(nodes.size());
    for (const NodeProfile& node : nodes) all.push_back(&node);
    const std::vector<MarkSpan> marks = mark_spans(all);
    std::vector<Stage> stages;
    std::map<std::string, Time> step_starts; // So that a step's nodes stay together, and in their order.
    for (const NodeProfile& node : nodes) {
        for (Stage& stage : stages_on_node(node, marks)) stages.push_back(std::move(stage));
    }
    for (const Stage& stage : stages) {
        if (stage.kind != Stage::Kind::step) continue;
        Time& start = step_starts.emplace(stage.name, stage.from).first->second;
        start = std::min(start, stage.from);
    }
    for (Stage& stage : stages) {
        if (stage.kind == Stage::Kind::step) stage.from = step_starts[stage.name];
    }
    sort_by_start(stages);
    return stages;
}

std::vector<Stage> largest_stages(const std::vector<Stage>& stages, std::size_t most, bool one_node_each) {
    std::vector<std::size_t> order(stages.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return stages[a].peak > stages[b].peak; });
    std::vector<std::size_t> chosen;
    for (auto next = order.begin(); next != order.end() && chosen.size() < most; ++next) {
        const auto is_same = [&](std::size_t other) {
            return stages[other].from == stages[*next].from && stages[other].name == stages[*next].name;
        };
        if (!one_node_each || std::none_of(chosen.begin(), chosen.end(), is_same)) chosen.push_back(*next);
    }
    std::sort(chosen.begin(), chosen.end());
    std::vector<Stage> largest;
    largest.reserve(chosen.size());
    for (const std::size_t index : chosen) largest.push_back(stages[index]);
    return largest;
}

std::optional<Saving> find_saving(const std::vector<NodeProfile>& nodes, const std::vector<Stage>& stages) {
    const auto top =
        std::max_element(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) { return a.peak < b.peak; });
    if (top == stages.end() || top->name.empty()) return std::nullopt;
    Bytes within = top->peak;
    Bytes rest;
    Bytes limit; // The job has run within it.
    for (const NodeProfile& node : nodes) {
        if (!node.kills.empty() || node.has_unended_step()) return std::nullopt;
        limit = std::max(limit, node.limit_at(top->from).value_or(Bytes::unlimited()));
        for (const ProfileSample& sample : node.samples) {
            Bytes& part = sample.time >= top->from && sample.time < top->to ? within : rest;
            part = std::max(part, sample.need());
        }
    }
    const auto [start, end] = time_range(nodes);
    const auto time_percent = (top->to - top->from) * 100 / std::max(end - start, Time(1));
    const Bytes request = std::min(request_for_peak(within), up_to_mib(std::max(limit, within)));
    Saving saving = {*top, request, request_for_peak(rest)};
    const double spared = (saving.request_of_stage - saving.request_of_rest).in(saving.request_of_stage);
    saving.percent = static_cast<int>(spared * static_cast<double>(100 - time_percent));
    const bool is_worth_it = time_percent <= longest_short_stage_percent && saving.percent >= least_saving_percent;
    return is_worth_it ? std::optional(saving) : std::nullopt;
}

std::pair<Time, Time> time_range(const std::vector<NodeProfile>& nodes) {
    Time start = Time::max();
    Time end{};
    for (const NodeProfile& node : nodes) {
        if (!node.samples.empty()) start = std::min(start, node.samples[0].time);
        if (!node.steps.empty()) start = std::min(start, node.steps[0].start);
        if (!node.marks.empty()) start = std::min(start, node.marks[0].time);
        if (!node.kills.empty()) start = std::min(start, node.kills[0].time);
        end = std::max(end, last_time_of(node));
    }
    return {std::min(start, end), end};
}

} // namespace oomwhy
