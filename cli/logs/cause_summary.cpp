#include "logs/cause_summary.h"

#include "base/format.h"
#include "logs/message_words.h"

#include <algorithm>

namespace oomwhy {

bool CauseSummary::add(const LogFindings& log) {
    constexpr std::size_t most_named = 3;
    if (log.empty()) return false;
    const auto code = log.main_code();
    std::string kinds(code ? codes.of(*code) : "");
    if (!kinds.empty()) {
        Group& group = groups_.try_emplace(kinds, Group{kinds}).first->second;
        if (++group.count <= most_named) group.first_files.push_back(in_quotes(log.file, 4096));
    }
    for (const LoggedFailure& failure : log.failures) {
        if (failure.kind.code == Code::sigkill) continue;
        kinds += format("\n{}\n{}", words_for(failure, {}).headline, failure.kind.cure);
    }
    return seen_.insert(kinds).second;
}

std::vector<CauseSummary::Group> CauseSummary::commonest_first() const {
    std::vector<Group> groups;
    groups.reserve(groups_.size());
    for (const auto& entry : groups_) groups.push_back(entry.second);
    std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) { return a.count > b.count; });
    return groups;
}

std::vector<std::string> CauseSummary::lines() const {
    std::vector<std::string> lines;
    for (const Group& group : commonest_first()) {
        const std::uint64_t more = group.count - group.first_files.size();
        lines.push_back(format("oomwhy:   {} [{}]: {}{}", group.count, group.code, join(group.first_files, ", "),
                               more > 0 ? format(" and {} more", more) : ""));
    }
    return lines;
}

std::vector<JsonObject> CauseSummary::json() const {
    std::vector<JsonObject> objects;
    for (const Group& group : commonest_first()) {
        objects.push_back(JsonObject().add("code", group.code).add("count", group.count));
    }
    return objects;
}

std::uint64_t CauseSummary::explained_count() const {
    std::uint64_t count = 0;
    for (const auto& entry : groups_) count += entry.second.count;
    return count;
}

} // namespace oomwhy
