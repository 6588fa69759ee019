#include "profiles/profile.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "text/phrases.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace oomwhy {
namespace {

constexpr off_t largest_profile_file = 16 << 20;
constexpr std::size_t most_problems_told = 3;
constexpr std::size_t most_nodes_with_own_stages = 4;

// A pipe by that name is not waited for.
Reading<std::string> read_profile_file(const std::string& path) {
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status {};
    if (!file) return file.failure();
    if (::fstat(file->number(), &status) != 0 || !S_ISREG(status.st_mode)) return Failure{path, "it is not a file"};
    if (status.st_size > largest_profile_file) return Failure{path, "it has more than 16 MiB, which no profile has"};
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    const ssize_t size = ::read(file->number(), text.data(), text.size());
    if (size < 0) return Failure::of_errno(path, errno);
    text.resize(static_cast<std::size_t>(size));
    return text;
}

std::string problem_of(const DecodedProfile& decoded, bool is_empty) {
    if (is_empty) return "it is empty";
    if (decoded.version > profile_version)
        return format("it is of version {}, and this oomwhy shows only what version {} has", *decoded.version,
                      profile_version);
    if (!decoded.version && decoded.profile.samples.empty())
        return decoded.ends_within_line && decoded.damaged_lines == 0 ? "it is cut short, or is no profile"
                                                                      : "it is no profile";
    if (decoded.damaged_lines > 0) return count_phrase(decoded.damaged_lines, "line") + " of it could not be read";
    if (decoded.ends_within_line) return "it is cut short within a line";
    if (!decoded.version) return "its first line is missing";
    return decoded.profile.samples.empty() ? "it has no samples" : "";
}

void add_file(const std::string& path, Profile& profile) {
    const auto text = read_profile_file(path);
    DecodedProfile decoded = text ? decode_profile(*text) : DecodedProfile();
    const std::string problem = text ? problem_of(decoded, text->empty()) : text.failure().reason;
    if (!problem.empty()) profile.problems.push_back(format("{}: {}", printable(path, 200), problem));
    if (!decoded.profile.samples.empty()) profile.nodes.push_back(std::move(decoded.profile));
}

Reading<std::map<std::uint32_t, std::vector<std::string>>> files_by_run(const std::string& directory,
                                                                        const std::string& node) {
    errno = 0;
    const std::vector<std::string> names = names_in_directory(directory);
    if (names.empty() && errno != 0) return Failure::of_errno(directory, errno);
    std::map<std::uint32_t, std::vector<std::string>> files;
    for (const std::string& name : names) {
        const auto run = run_of_profile_file(name);
        if (run && (node.empty() || name == profile_file_name({0, *run, 1, "", node})))
            files[*run].push_back(format("{}/{}", directory, name));
    }
    return files;
}

} // namespace

bool Profile::has_unended_step() const {
    return std::any_of(nodes.begin(), nodes.end(), [](const NodeProfile& node) { return node.has_unended_step(); });
}

Reading<Profile> read_profile(const std::string& path, std::optional<std::uint32_t> run, const std::string& node) {
    Profile profile;
    auto files = files_by_run(path, node);
    if (!files && files.failure().error != ENOTDIR) return files.failure();
    if (!files) {
        add_file(path, profile);
        if (!profile.nodes.empty()) profile.run = profile.nodes[0].header.run;
        return profile;
    }
    profile.run = run.value_or(files->empty() ? 0 : files->rbegin()->first);
    if (files->count(profile.run) == 0) {
        return Failure{path,
                       format("it has no profile{}{}", run ? format(" of run {}", *run + 1) : "",
                              node.empty() ? "" : " of node " + printable(node)),
                       ENOENT};
    }
    for (const auto& [number, names] : *files) {
        if (number != profile.run) profile.other_runs.push_back(number);
    }
    std::vector<std::string>& names = (*files)[profile.run];
    std::sort(names.begin(), names.end(),
              [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    for (const std::string& name : names) add_file(name, profile);
    if (const std::size_t count = profile.problems.size(); count > most_problems_told) {
        profile.problems.resize(most_problems_told - 1);
        profile.problems.push_back(format("{} more files could not be read in full", count - profile.problems.size()));
    }
    return profile;
}

std::optional<Profile> profile_of_record(const Record& record, const std::string& job_name) {
    const auto& curve = record.curve();
    if (!curve) return std::nullopt;
    NodeProfile node;
    node.header = {record.where().job, record.run, 1, job_name, record.where().node};
    const Time duration = std::max<Time>(curve->duration, Time(1000));
    const auto count = static_cast<Time::rep>(curve->columns.size());
    for (Time::rep column = 0; column < count; ++column)
        node.samples.push_back(
            {duration * (2 * column + 1) / (2 * count), curve->columns[static_cast<std::size_t>(column)]});
    node.steps.push_back({"batch", Time(), duration});
    std::optional<Bytes> limit = record.peak() != nullptr ? record.peak()->allocated : std::nullopt;
    if (const Incident* incident = record.incident()) {
        limit = full_limit_of(incident->finding)->size;
        if (const Kill* kill = incident->kill())
            node.kills.push_back(
                {duration, kill->verdict.cause, kill->victim ? kill->victim->name : "", record.where().step});
    }
    if (limit) node.limits.push_back({Time(), *limit});
    return Profile{{std::move(node)}, record.run, {}, {}, record};
}

ProfileOverview::ProfileOverview(const Profile& whole)
    : profile(whole), stages(stages_of(whole.nodes)), saving(find_saving(whole.nodes, stages)) {
    std::tie(start, end) = time_range(whole.nodes);
    std::vector<std::pair<Bytes, const NodeProfile*>> peaks;
    for (const NodeProfile& node : whole.nodes) peaks.emplace_back(node.peak()->need(), &node);
    std::stable_sort(peaks.begin(), peaks.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    for (const auto& [size, node] : peaks) by_peak.push_back(node);
    peak = *fullest().peak();
    const NodePeak* recorded = whole.record ? whole.record->peak() : nullptr;
    if (recorded != nullptr && recorded->peak.size > peak.need().percent(105) + Bytes::mib(2))
        peak = {{}, recorded->peak.size, {}, {}, {}, true};
}

Bytes ProfileOverview::chart_top() const {
    const Bytes size = std::max(peak.need(), Bytes::mib(1));
    const Bytes limit = fullest().limit_at(peak.time).value_or(size);
    return limit <= size * 2 ? std::max(limit, size) : size;
}

std::vector<Stage> ProfileOverview::shown_stages(std::size_t most) const {
    return largest_stages(stages, most, profile.nodes.size() > most_nodes_with_own_stages);
}

std::vector<std::pair<const ProfileKill*, const NodeProfile*>> ProfileOverview::first_kills(std::size_t most) const {
    std::vector<std::pair<const ProfileKill*, const NodeProfile*>> kills;
    for (const NodeProfile& node : profile.nodes) {
        for (const ProfileKill& kill : node.kills) kills.emplace_back(&kill, &node);
    }
    std::stable_sort(kills.begin(), kills.end(),
                     [](const auto& a, const auto& b) { return a.first->time < b.first->time; });
    kills.resize(std::min(kills.size(), most));
    return kills;
}

} // namespace oomwhy
