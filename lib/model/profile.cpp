#include "model/profile.h"

#include "base/format.h"
#include "base/json.h"
#include "base/json_reader.h"

#include <map>

namespace oomwhy {
namespace {

// Thousands of years, and far from where sums and products of times overflow.
constexpr std::uint64_t latest_time = 1ULL << 46U;
constexpr Bytes largest_size = Bytes::gib(1U << 20U);

JsonObject line_at(Time time) {
    return JsonObject().add("t", time.count());
}

JsonObject sample_line(const ProfileSample& sample) {
    JsonObject line = line_at(sample.time).add("used", sample.used);
    if (sample.shared > Bytes()) line.add("shared", sample.shared);
    if (sample.swap > Bytes()) line.add("swap", sample.swap);
    if (sample.is_between_samples) line.add("between_samples", true);
    std::vector<JsonObject> programs;
    for (const ProgramUse& program : sample.programs) {
        JsonObject& one = programs.emplace_back().add("name", program.name).add("used", program.total);
        if (program.count != 1) one.add("count", program.count);
        if (program.step != "batch") one.add("step", program.step);
    }
    return programs.empty() ? line : line.add("programs", programs);
}

JsonObject step_line(const ProfileStep& step) {
    JsonObject line = line_at(step.start).add("start", step.name);
    if (step.limit) line.add("limit", step.limit);
    if (step.end) line.add("end", step.end->count());
    return step.peak ? line.add("peak", step.peak) : line;
}

// All that a line can have. Which keys it has says what it is.
struct ProfileLine {
    std::optional<std::uint64_t> version;
    ProfileHeader header;
    std::optional<Time> time, end;
    std::optional<Bytes> used, limit, peak;
    ProfileSample sample;
    std::optional<std::string> start, mark, kill, step;
    std::string victim;
};

Time read_time(JsonReader& json) {
    return Time(std::min(json.number(), latest_time));
}
Bytes read_bytes(JsonReader& json) {
    return std::min(Bytes(json.number()), largest_size);
}

ProgramUse read_program(JsonReader& json) {
    ProgramUse program = {"", "batch", 1, {}};
    json.object([&](std::string_view key) {
        if (key == "name") return void(program.name = json.text());
        if (key == "used") return void(program.total = read_bytes(json));
        if (key == "count") return void(program.count = std::max<std::uint64_t>(json.number(), 1));
        if (key == "step") return void(program.step = json.text());
        json.skip();
    });
    return program;
}

void read_member(JsonReader& json, std::string_view key, ProfileLine& line) {
    if (json.null()) return;
    if (key == "t") return void(line.time = read_time(json));
    if (key == "used") return void(line.used = read_bytes(json));
    if (key == "programs") return json.array([&] { line.sample.programs.push_back(read_program(json)); });
    if (key == "shared") return void(line.sample.shared = read_bytes(json));
    if (key == "swap") return void(line.sample.swap = read_bytes(json));
    if (key == "between_samples") return void(line.sample.is_between_samples = json.flag());
    if (key == "step") return void(line.step = json.text());
    if (key == "limit") return void(line.limit = read_bytes(json));
    if (key == "start") return void(line.start = json.text());
    if (key == "end") return void(line.end = read_time(json));
    if (key == "peak") return void(line.peak = read_bytes(json));
    if (key == "mark") return void(line.mark = json.text());
    if (key == "kill") return void(line.kill = json.text());
    if (key == "victim") return void(line.victim = json.text());
    if (key == "oomwhy_profile") return void(line.version = json.number());
    if (key == "job") return void(line.header.job = static_cast<std::uint32_t>(json.number()));
    if (key == "run") return void(line.header.run = static_cast<std::uint32_t>(json.number()));
    if (key == "nodes") return void(line.header.node_count = static_cast<std::uint32_t>(json.number()));
    if (key == "name") return void(line.header.job_name = json.text());
    if (key == "node") return void(line.header.node = json.text());
    json.skip();
}

// A step's later line completes its earlier one.
void add_entry(ProfileLine line, NodeProfile& profile, std::map<std::string, ProfileStep>& steps) {
    const Time time = line.time.value();
    if (line.start) {
        ProfileStep& step = steps[*line.start];
        step = {*line.start, time, {}, line.peak, line.limit, std::move(step.samples)};
        if (line.end) step.end = std::max(*line.end, time);
    } else if (line.mark) {
        profile.marks.push_back({time, *std::move(line.mark), line.step.value_or("")});
    } else if (line.kill) {
        const Cause cause = cause_of(codes.find(*line.kill)).value_or(Cause::undetermined);
        profile.kills.push_back({time, cause, std::move(line.victim), line.step.value_or("")});
    } else if (line.used) {
        line.sample.time = time;
        line.sample.used = *line.used;
        (line.step ? steps[*line.step].samples : profile.samples).push_back(std::move(line.sample));
    } else if (line.limit) {
        profile.limits.push_back({time, *line.limit});
    }
}

// Several steps append to one file, each at its own pace.
template <typename Entry> void sort_by_time(std::vector<Entry>& entries) {
    const auto is_earlier = [](const Entry& a, const Entry& b) { return a.time < b.time; };
    if (!std::is_sorted(entries.begin(), entries.end(), is_earlier))
        std::stable_sort(entries.begin(), entries.end(), is_earlier);
}

} // namespace

const ProfileSample* NodeProfile::peak() const {
    const auto largest = std::max_element(samples.begin(), samples.end(),
                                          [](const auto& a, const auto& b) { return a.need() < b.need(); });
    return largest == samples.end() ? nullptr : &*largest;
}

std::optional<Bytes> NodeProfile::limit_at(Time time) const {
    std::optional<Bytes> size;
    for (const ProfileLimit& limit : limits) {
        if (!size || limit.time <= time) size = limit.size;
    }
    return size;
}

bool NodeProfile::has_unended_step() const {
    return std::any_of(steps.begin(), steps.end(), [](const ProfileStep& step) { return !step.end; });
}

std::string encode_profile_header(const ProfileHeader& header) {
    JsonObject line;
    line.add("oomwhy_profile", profile_version).add("job", header.job).add("name", header.job_name);
    return line.add("run", header.run).add("node", header.node).add("nodes", header.node_count).text() + '\n';
}

std::string encode_profile_entries(const NodeProfile& profile) {
    std::string text;
    const auto add = [&text](const JsonObject& line) { text.append(line.text()).append("\n"); };
    const auto add_steps = [&](bool ended) {
        for (const ProfileStep& step : profile.steps) {
            if (step.end.has_value() != ended) continue;
            for (const ProfileSample& sample : step.samples) add(sample_line(sample).add("step", step.name));
            if (!step.name.empty() && step.start != Time()) add(step_line(step));
        }
    };
    add_steps(false);
    for (const ProfileLimit& limit : profile.limits) add(line_at(limit.time).add("limit", limit.size));
    for (const ProfileMark& mark : profile.marks) add(line_at(mark.time).add("mark", mark.text).add("step", mark.step));
    for (const ProfileSample& sample : profile.samples) add(sample_line(sample));
    for (const ProfileKill& kill : profile.kills)
        add(line_at(kill.time).add("kill", name_of(kill.cause)).add("victim", kill.victim).add("step", kill.step));
    add_steps(true); // Last, so that a file that is cut short lacks them.
    return text;
}

DecodedProfile decode_profile(std::string_view text) {
    DecodedProfile decoded;
    NodeProfile& profile = decoded.profile;
    std::map<std::string, ProfileStep> steps;
    consume(text, "\xef\xbb\xbf");
    const bool ends_with_newline = ends_with(text, "\n");
    while (!text.empty()) {
        const std::string_view source = take_until(text, '\n');
        JsonReader json(source);
        if (json.has_succeeded()) continue; // It is blank.
        ProfileLine line;
        json.object([&](std::string_view key) { read_member(json, key, line); });
        if (!json.has_succeeded()) {
            text.empty() && !ends_with_newline ? void(decoded.ends_within_line = true) : void(++decoded.damaged_lines);
        } else if (line.version && !decoded.version) {
            decoded.version = line.version;
            profile.header = std::move(line.header);
        } else if (line.time) {
            add_entry(std::move(line), profile, steps);
        }
    }
    for (auto& [name, step] : steps) {
        sort_by_time(step.samples);
        if (!step.name.empty()) profile.steps.push_back(std::move(step));
    }
    std::stable_sort(profile.steps.begin(), profile.steps.end(),
                     [](const auto& a, const auto& b) { return a.start < b.start; });
    sort_by_time(profile.samples);
    sort_by_time(profile.limits);
    sort_by_time(profile.marks);
    sort_by_time(profile.kills);
    return decoded;
}

std::string profile_directory_name(std::uint32_t job) {
    return format("oomwhy-{}", job);
}

std::string profile_file_name(const ProfileHeader& header) {
    return format("{}.run{}.jsonl", comment_word(header.node), header.run);
}

std::optional<std::uint32_t> run_of_profile_file(std::string_view name) {
    constexpr std::string_view before = ".run", after = ".jsonl";
    const std::size_t at = name.rfind(before);
    if (at == npos || !ends_with(name, after)) return std::nullopt;
    name.remove_suffix(after.size());
    return parse_integer<std::uint32_t>(name.substr(at + before.size()));
}

} // namespace oomwhy
