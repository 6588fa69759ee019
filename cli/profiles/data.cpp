#include "profiles/data.h"

#include "base/json.h"
#include "csv/row.h"

#include <map>

namespace oomwhy {
namespace {

template <typename Item, typename Convert>
std::vector<JsonObject> objects_of(const std::vector<Item>& items, Convert convert) {
    std::vector<JsonObject> objects;
    objects.reserve(items.size());
    for (const Item& item : items) objects.push_back(convert(item));
    return objects;
}

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

JsonObject program_json(const ProgramUse& program) {
    return JsonObject()
        .add("name", program.name)
        .add("step", program.step)
        .add("count", program.count)
        .add("bytes", program.total);
}

JsonObject stage_json(const Stage& stage, Time start) {
    JsonObject json;
    json.add("kind", stage_kinds.of(stage.kind)).add("name", unless_empty(stage.name)).add("node", stage.node);
    json.add("from_ms", (stage.from - start).count())
        .add("to_ms", (stage.to - start).count())
        .add("peak_bytes", stage.peak);
    return json.add("largest", stage.largest ? std::optional(program_json(*stage.largest)) : std::nullopt);
}

JsonObject node_json(const NodeProfile& node, Time start) {
    const auto at = [start](Time time) { return JsonObject().add("at_ms", (time - start).count()); };
    const auto sample_json = [&](const ProfileSample& sample) {
        JsonObject json = at(sample.time).add("used_bytes", sample.used).add("shared_bytes", sample.shared);
        json.add("swap_bytes", sample.swap).add("between_samples", sample.is_between_samples);
        return json.add("programs", objects_of(sample.programs, program_json));
    };
    const auto kill_json = [&](const ProfileKill& kill) {
        return at(kill.time)
            .add("cause", name_of(kill.cause))
            .add("victim", unless_empty(kill.victim))
            .add("step", kill.step);
    };
    JsonObject json;
    json.add("node", node.header.node).add("peak_bytes", node.peak()->need());
    json.add("limit_bytes", node.limit_at(node.peak()->time)).add("kills", objects_of(node.kills, kill_json));
    return json.add("samples", objects_of(node.samples, sample_json));
}

JsonObject saving_json(const Saving& saving) {
    JsonObject json;
    json.add("stage", saving.stage.name).add("stage_request_bytes", saving.request_of_stage);
    return json.add("rest_request_bytes", saving.request_of_rest).add("percent", saving.percent);
}

} // namespace

std::string profile_json(const ProfileOverview& overview) {
    const Profile& profile = overview.profile;
    const ProfileHeader& header = overview.fullest().header;
    const ProfileSample& peak = overview.peak;
    const Time start = overview.start;
    JsonObject json;
    json.add("job_id", header.job).add("name", unless_empty(header.job_name)).add("run", profile.run + 1ULL);
    json.add("source", profile.record ? "record" : "profile").add("complete", !profile.has_unended_step());
    json.add("start_ms", profile.record ? std::nullopt : std::optional(start.count()));
    json.add("duration_ms", (overview.end - start).count());
    json.add("peak",
             JsonObject()
                 .add("bytes", peak.need())
                 .add("node", header.node)
                 .add("at_ms", overview.peak_is_drawn() ? std::optional((peak.time - start).count()) : std::nullopt)
                 .add("between_samples", peak.is_between_samples));
    json.add("stages", objects_of(overview.stages, [start](const Stage& stage) { return stage_json(stage, start); }));
    json.add("saving", overview.saving ? std::optional(saving_json(*overview.saving)) : std::nullopt);
    json.add("problems", profile.problems);
    return json.add("nodes", objects_of(profile.nodes, [start](const auto& node) { return node_json(node, start); }))
        .text();
}

std::string profile_csv(const ProfileOverview& overview) {
    std::map<std::string_view, std::vector<const Stage*>> stages;
    for (const Stage& stage : overview.stages) stages[stage.node].push_back(&stage);
    std::string csv =
        "node,seconds,used_bytes,shared_bytes,swap_bytes,limit_bytes,stage,largest,largest_count,largest_bytes\n";
    for (const NodeProfile& node : overview.profile.nodes) {
        const auto& own = stages[node.header.node];
        auto next = own.begin();
        std::vector<const Stage*> open; // Steps can overlap. The one that began last names the sample.
        for (const ProfileSample& sample : node.samples) {
            for (; next != own.end() && (*next)->from <= sample.time; ++next) open.push_back(*next);
            while (!open.empty() && open.back()->to <= sample.time && open.back()->from < sample.time) open.pop_back();
            const Stage* stage = open.empty() ? nullptr : open.back();
            CsvRow row;
            row.add(node.header.node).add(std::chrono::duration<double>(sample.time - overview.start).count());
            row.add(sample.used).add(sample.shared).add(sample.swap).add(node.limit_at(sample.time));
            row.add(stage == nullptr ? "" : (stage->kind == Stage::Kind::step ? "step " : "") + stage->name);
            const ProgramUse* top = sample.programs.empty() ? nullptr : sample.programs.data();
            csv +=
                (top == nullptr ? row.add_empty(3) : row.add(top->name).add(top->count).add(top->total)).text() + '\n';
        }
    }
    csv.pop_back();
    return csv;
}

} // namespace oomwhy
