#include "following/view.h"

#include "policy/thinning.h"
#include "summaries/json.h"

namespace oomwhy {

WatchedUse watched_use(const MemoryUse& use, std::vector<ProfileSample> samples) {
    History history;
    for (const ProfileSample& sample : samples) {
        if (!sample.is_between_samples) history.add(sample.time - samples[0].time, sample.used);
    }
    WatchedUse watched = {use, history.growth(), {}};
    watched.history.samples = std::move(samples);
    if (use.limit) watched.history.limits.push_back({Time(), *use.limit});
    return watched;
}

std::vector<WatchedUse> uses_in_profile(const Profile& profile, Time now) {
    const std::vector<Stage> stages = stages_of(profile.nodes);
    std::vector<WatchedUse> uses;
    std::vector<WatchedUse> of_steps;
    for (const NodeProfile& node : profile.nodes) {
        const std::string& name = node.header.node;
        const auto is_current = [&](const std::vector<ProfileSample>& samples) {
            return !samples.empty() && samples.back().time > now - ProfilePace::longest_silence(node.header.node_count);
        };
        if (!node.has_unended_step() || !is_current(node.samples)) continue;
        uses.push_back(
            watched_use({MemoryUse::Of::node, name, node.samples.back().used, node.limit_at(now)}, node.samples));
        uses.back().history.kills = node.kills;
        for (const ProfileStep& step : node.steps) {
            if (step.end || !step.limit || !is_current(step.samples)) continue;
            of_steps.push_back(watched_use({MemoryUse::Of::step, name, step.samples.back().used, step.limit, step.name},
                                           step.samples));
        }
    }
    // Only the fullest is drawn.
    if (const auto fullest = std::min_element(uses.begin(), uses.end(), is_fuller); fullest != uses.end()) {
        std::copy_if(stages.begin(), stages.end(), std::back_inserter(fullest->stages),
                     [&](const Stage& stage) { return stage.node == fullest->use.nodes; });
    }
    std::move(of_steps.begin(), of_steps.end(), std::back_inserter(uses));
    return uses;
}

const WatchedUse* View::fullest() const {
    return uses.empty() ? nullptr : &*std::min_element(uses.begin(), uses.end(), is_fuller);
}

JsonObject view_json(const View& view) {
    constexpr Names<Growth::Shape, 4> shapes = {{"too-early", "level", "rising", "uneven"}};
    std::vector<JsonObject> uses;
    uses.reserve(view.uses.size());
    for (const WatchedUse& watched : view.uses) {
        const Growth& growth = watched.growth;
        JsonObject json = use_json(watched.use);
        json.add("trend", shapes.of(growth.shape));
        json.add("growth_bytes_per_minute",
                 growth.shape == Growth::Shape::rising ? std::optional(growth.per_minute) : std::nullopt);
        uses.push_back(json.add("seconds_to_limit", watched.time_to_limit()));
    }
    JsonObject json;
    json.add("id", view.job).add("time", view.time).add("state", run_state_names.of(view.state));
    json.add("reason", or_null(view.reason)).add("seconds_left", view.time_left);
    const std::string figure(view.figure ? figure_names.of(*view.figure) : "kernel");
    json.add("figure", view.uses.empty() ? std::nullopt : std::optional(figure));
    return json.add("uses", uses).add("error", or_null(view.problem)).add("profile", or_null(view.profile_place));
}

} // namespace oomwhy
